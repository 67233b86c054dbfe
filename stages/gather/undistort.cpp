#include <fmt/core.h>

#include <algorithm>

#include "runtime/tensor/stereo.hpp"
#include "stages/gather/lens.hpp"

namespace pipeline_runtime::stages {
namespace {

/// Shows what an ideal camera with this matrix, turned by `rotation`, would see.
Tensor straighten(Stage& stage, const Matrix3& matrix, const Matrix3& rotation,
                  const std::optional<Camera::Rectification>& still_to_do, LensState state) {
  Spec ideal = stage.image();
  ideal.geometry[0].camera = Camera{.matrix = matrix,
                                    .distortion = std::vector<double>(14),
                                    .rectification = still_to_do,
                                    .state = std::max(state, stage.camera().state)};
  const Size size = size_or_input(stage);
  const Spec result = ideal.resampled(size, resizing(ideal.size(), size));
  const std::optional<Matrix3> to_ray = inverse(product(result.geometry[0].camera.value().matrix, rotation));
  if (!to_ray) stage.fail("the new camera matrix has no inverse; check the calibration and 'zoom'");
  const Projection ray(stage, *to_ray, is_affine(*to_ray));
  const Lens lens(stage, stage.camera());
  return stage.result(result, sample_at(stage, [&](const Index& at) { return lens(ray(at[1], at[0])); }));
}

Tensor undistort(Stage& stage) {
  const Camera& camera = stage.camera();
  const double zoom = stage["zoom"].number();
  return straighten(stage, product(camera.matrix, {zoom, 0, 0, 0, zoom, 0, 0, 0, 1}), kIdentity, camera.rectification,
                    LensState::undistorted);
}

const MountedCamera& mounted_camera(const Stage& stage, const Tensor& image) {
  const std::optional<Camera> camera = image.geometry.size() == 1 ? image.geometry[0].camera : std::nullopt;
  if (camera && camera->mounted) return *camera->mounted;
  stage.fail(camera && !camera->why_no_rectification.empty()
                 ? camera->why_no_rectification
                 : fmt::format("{} is not a raw image whose calibration has extrinsics (T_BS, T_cam_imu or T_cn_cnm1); "
                               "with R and P, give rectify one input",
                               quote(image.name)));
}

Camera::Rectification rectification_of(const Stage& stage) {
  const Camera& camera = stage.camera();
  if (stage.inputs().size() == 2) {
    const MountedCamera& own = mounted_camera(stage, stage.input(0));
    const MountedCamera& other = mounted_camera(stage, stage.input(1));
    Camera::Rectification wanted = pointing_at(stage["in"].place, [&] { return rectify_pair(own, other); });
    // The view follows what the stages before did to the pixels, as a file's own P does.
    wanted.matrix = product(product(camera.matrix, inverse(own.camera.matrix).value_or(kIdentity)), wanted.matrix);
    return wanted;
  }
  if (camera.rectification) return *camera.rectification;
  if (!camera.why_no_rectification.empty()) stage.fail(camera.why_no_rectification);
  stage.fail(
      fmt::format("the calibration has no rectification and projection matrices (R and P); use 'undistort', or {}",
                  camera.mounted ? "give the pair's other camera as a second input"
                                 : "a ROS camera_info file, or a Kalibr file with both cameras"));
}

Tensor rectify(Stage& stage) {
  const Camera::Rectification wanted = rectification_of(stage);
  return straighten(stage, wanted.matrix, wanted.rotation,
                    Camera::Rectification{kIdentity, wanted.matrix, wanted.shift}, LensState::rectified);
}

}  // namespace

void declare_undistort(Registry& registry) {
  const Parameter size = parameter::size("size", "scales the view as `resize` would, in the same sampling").optional();
  const Parameter method = method_parameter({"linear", "nearest"});
  const Parameter fill = fill_parameter("what lies outside: 0, or invalid for depth");
  registry.push_back(
      {.op = "undistort",
       .help = "`initUndistortRectifyMap`, or its fisheye twin, and `remap`, by the input's calibration.",
       .example = "in: left, zoom: 0.9",
       .parameters = {size, parameter::number("zoom", "multiplies the focal lengths").otherwise("1").positive(), method,
                      fill},
       .lower = undistort});
  registry.push_back({.op = "rectify",
                      .help = "As `undistort`, with the calibration's R and P, or as `stereoRectify` from a pair's "
                              "extrinsics. A second input names the other camera, where each has a file of its own.",
                      .example = "in: left",
                      .max_inputs = 2,
                      .parameters = {size, method, fill},
                      .lower = rectify});
}

}  // namespace pipeline_runtime::stages
