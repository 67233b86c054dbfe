#include <fmt/core.h>

#include <algorithm>

#include "stages/gather/sampling.hpp"

namespace pipeline_runtime::stages {
namespace {

Tensor points(Stage& stage) {
  const Tensor& depth = stage.image();
  if (!depth.is_depth() || depth.type != Type::f32 || depth.rank() != 2) {
    stage.fail(fmt::format("points reads depth32f, and {} is {}; put 'convert_depth' before it", quote(depth.name),
                           depth.describe()));
  }
  const Camera& camera = stage.camera();
  if (camera.lens == Camera::Lens::fisheye || std::ranges::any_of(camera.distortion, [](double k) { return k != 0; })) {
    stage.fail(
        "the calibration has lens distortion; put 'undistort' before it, or give the input 'rectified: true' if the "
        "depth is already straight");
  }
  const auto is_alike = [](double a, double b) { return std::abs(a - b) < 1e-3; };
  if (camera.state == LensState::raw && camera.rectification &&
      !std::ranges::equal(camera.rectification->matrix, camera.matrix, is_alike)) {
    stage.warn(stage["op"],
               "it uses the calibration's K, which differs from its P; if the depth is rectified, give the input "
               "'rectified: true'");
  }
  const std::optional<Matrix3> to_ray = inverse(camera.matrix);
  if (!to_ray) stage.fail("the camera matrix has no inverse; check the calibration and the stages before this");
  const Projection ray(stage, *to_ray, is_affine(*to_ray));
  return stage.result({.type = Type::f32, .shape = depth.with_channels(3).shape, .geometry = depth.geometry},
                      [&](const Index& at) {
                        const Value measured = depth({at[0], at[1]});
                        const Value z = select(depth.is_valid(measured), measured, kNaN);
                        const std::array<Value, 3> towards = ray(at[1], at[0]);
                        return pick(at[2], {towards[0] / towards[2] * z, towards[1] / towards[2] * z, z});
                      });
}

}  // namespace

void declare_points(Registry& registry) {
  registry.push_back(
      {.op = "points",
       .help = "Calibrated depth32f to f32 [H,W,3] in metres, in the camera's optical frame. Invalid is NaN.",
       .example = "in: depth",
       .lower = points});
}

}  // namespace pipeline_runtime::stages
