#include "stages/depth/triangulation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace pipeline_runtime::stages {
namespace {

/// Whether two camera matrices take each ray that an image shows to the same pixel.
bool put_rays_alike(const Matrix3& first, const Matrix3& second, Size image) {
  constexpr double kTolerablePixels = 0.5;
  const Matrix3 to_second = product(second, inverse(first).value_or(Matrix3{}));
  const auto stays = [&](double x, double y) {
    const Vector3 moved = applied(to_second, {x, y, 1});
    return std::hypot(moved[0] / moved[2] - x, moved[1] / moved[2] - y) <= kTolerablePixels;
  };
  const auto width = static_cast<double>(image.width);
  const auto height = static_cast<double>(image.height);
  return stays(0, 0) && stays(width, 0) && stays(0, height) && stays(width, height);
}

/// Null without a calibration.
const Camera* rectified_camera(const Stage& stage, const Tensor& image) {
  if (image.geometry.empty()) return nullptr;
  const std::optional<Camera>& camera = image.geometry[0].camera;
  if (!camera) return nullptr;
  const bool is_bent =
      camera->lens == Camera::Lens::fisheye || std::ranges::any_of(camera->distortion, [](double k) { return k != 0; });
  const std::optional<Camera::Rectification>& to_do = camera->rectification;
  if (is_bent || (to_do && !put_rays_alike(camera->matrix, product(to_do->matrix, to_do->rotation), image.size()))) {
    stage.fail(
        fmt::format("the calibration of {} shows that it is not rectified; put 'rectify' before it, or give the input "
                    "'rectified: true' if it already is",
                    quote(image.name)));
  }
  return &*camera;
}

}  // namespace

std::optional<Triangulation> triangulation_of(const Stage& stage) {
  const Camera* left = rectified_camera(stage, stage.input(0));
  const Camera* right = rectified_camera(stage, stage.input(1));
  if (left == nullptr || right == nullptr) return std::nullopt;

  const double at_infinity = left->matrix[2] - right->matrix[2];
  if (!put_rays_alike(left->matrix, product(translation(at_infinity, 0), right->matrix), stage.input().size())) {
    stage.fail(fmt::format(
        "the cameras differ in fx, fy or cy ({:.1f}, {:.1f}, {:.1f} against {:.1f}, {:.1f}, {:.1f}), so their rows do "
        "not line up; calibrate them as a pair, and crop and resize both alike",
        left->matrix[0], left->matrix[4], left->matrix[5], right->matrix[0], right->matrix[4], right->matrix[5]));
  }
  if (!left->rectification || !right->rectification) return std::nullopt;

  const Vector3& from = left->rectification->shift;
  const Vector3& to = right->rectification->shift;
  // How far a point at 1 m moves between the images. KITTI's cameras are out of line by a few hundredths of it.
  const Vector3 parallax = applied(left->matrix, {from[0] - to[0], from[1] - to[1], 0});
  constexpr double kTolerableSlope = 0.1;
  if (std::abs(parallax[1]) > kTolerableSlope * std::abs(parallax[0]))
    stage.fail("the cameras are not side by side; if one is above the other, put 'transpose' after each 'rectify'");
  if (parallax[0] < 0) {
    stage.fail(fmt::format("the calibrations put {} to the right of {}; give the left image first",
                           quote(stage.input(0).name), quote(stage.input(1).name)));
  }
  if (parallax[0] == 0) return std::nullopt;
  return Triangulation{parallax[0], at_infinity};
}

}  // namespace pipeline_runtime::stages
