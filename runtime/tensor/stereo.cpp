#include "runtime/tensor/stereo.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "pipeline_runtime/error.hpp"

namespace pipeline_runtime {
namespace {

using Point = std::array<double, 2>;

double length_of(const Vector3& v) { return std::hypot(v[0], v[1], v[2]); }

Vector3 with_length(const Vector3& v, double length) {
  const double factor = length_of(v) > 0 ? length / length_of(v) : 0;
  return {v[0] * factor, v[1] * factor, v[2] * factor};
}

/// The inverse of rotation_about, below half a turn.
Vector3 axis_of(const Matrix3& r) {
  const Vector3 twice_sine = {r[7] - r[5], r[2] - r[6], r[3] - r[1]};
  return with_length(twice_sine, std::atan2(length_of(twice_sine), r[0] + r[4] + r[8] - 1));
}

Point unbend_pinhole(const std::vector<double>& k, const Point& bent) {
  // OpenCV stops this early, so more steps would frame a wide lens's view unlike the P that its users know.
  constexpr int kSteps = 5;
  auto [x, y] = bent;
  for (int step = 0; step < kSteps; ++step) {
    const double r2 = x * x + y * y;
    const double radial = (1 + r2 * (k[0] + r2 * (k[1] + r2 * k[4]))) / (1 + r2 * (k[5] + r2 * (k[6] + r2 * k[7])));
    if (radial < 0) return bent;
    const double dx = 2 * k[2] * x * y + k[3] * (r2 + 2 * x * x) + r2 * (k[8] + r2 * k[9]);
    const double dy = 2 * k[3] * x * y + k[2] * (r2 + 2 * y * y) + r2 * (k[10] + r2 * k[11]);
    x = (bent[0] - dx) / radial;
    y = (bent[1] - dy) / radial;
  }
  return {x, y};
}

Point unbend_fisheye(const std::vector<double>& k, const Point& bent) {
  constexpr int kSteps = 10;
  const double radius = std::min(std::hypot(bent[0], bent[1]), std::numbers::pi / 2);
  double angle = radius;
  for (int step = 0; step < kSteps; ++step) {
    const double a2 = angle * angle;
    angle -= (angle * (1 + a2 * (k[0] + a2 * (k[1] + a2 * (k[2] + a2 * k[3])))) - radius) /
             (1 + a2 * (3 * k[0] + a2 * (5 * k[1] + a2 * (7 * k[2] + a2 * 9 * k[3]))));
  }
  const double scale = radius > 0 ? std::tan(angle) / radius : 1;
  return {bent[0] * scale, bent[1] * scale};
}

/// A camera that has been turned to look the way its partner does.
struct TurnedCamera {
  /// Where a pixel's ray meets the plane at depth 1.
  [[nodiscard]] Point ray(double x, double y) const {
    const Matrix3& k = camera.matrix;
    const Point bent = {(x - k[2]) / k[0], (y - k[5]) / k[4]};
    const Point straight =
        (camera.lens == Camera::Lens::fisheye ? unbend_fisheye : unbend_pinhole)(camera.distortion, bent);
    const Vector3 turned = applied(rotation, {straight[0], straight[1], 1});
    return {turned[0] / turned[2], turned[1] / turned[2]};
  }

  const Camera& camera;
  Matrix3 rotation;
};

using TurnedPair = std::array<TurnedCamera, 2>;

/// The widest view in which both cameras have a pixel everywhere. `across` is the axis that the baseline crosses.
Matrix3 common_pinhole_view(const TurnedPair& pair, const Point& size, std::size_t across) {
  const double focal = (pair[0].camera.matrix[4 * across] + pair[1].camera.matrix[4 * across]) / 2;
  Point centre = {(size[0] - 1) / 2, (size[1] - 1) / 2};
  for (const TurnedCamera& eye : pair) {
    for (const auto& [x, y] : {Point{0, 0}, {size[0] - 1, 0}, {0, size[1] - 1}, {size[0] - 1, size[1] - 1}}) {
      for (const std::size_t axis : {0, 1}) centre[axis] -= focal * eye.ray(x, y)[axis] / 8;
    }
  }
  constexpr int kParts = 8;
  double needed = 0;
  for (const TurnedCamera& eye : pair) {
    for (int part = 0; part <= kParts; ++part) {
      const double x = size[0] * part / kParts;
      const double y = size[1] * part / kParts;
      needed = std::max({needed, -centre[0] / eye.ray(0, y)[0], (size[0] - centre[0]) / eye.ray(size[0], y)[0],
                         -centre[1] / eye.ray(x, 0)[1], (size[1] - centre[1]) / eye.ray(x, size[1])[1]});
    }
  }
  return {needed, 0, centre[0], 0, needed, centre[1], 0, 0, 1};
}

/// Each camera's view reaches to the nearest middle of a side, and the wider of the two serves both.
Matrix3 common_fisheye_view(const TurnedPair& pair, const Point& size) {
  const Point middle = {std::floor(size[0] / 2), std::floor(size[1] / 2)};
  double focal = std::numeric_limits<double>::infinity();
  Point centre{};
  for (const TurnedCamera& eye : pair) {
    const std::array sides = {eye.ray(middle[0], 0), eye.ray(size[0], middle[1]), eye.ray(middle[0], size[1]),
                              eye.ray(0, middle[1])};
    Point mean{};
    double needed = 0;
    for (const std::size_t axis : {0, 1}) {
      const auto [low, high] = std::minmax({sides[0][axis], sides[1][axis], sides[2][axis], sides[3][axis]});
      for (const Point& side : sides) mean[axis] += side[axis] / 4;
      needed = std::max(needed, size[axis] / 2 / std::min(mean[axis] - low, high - mean[axis]));
    }
    focal = std::min(focal, needed * eye.camera.matrix[4] / eye.camera.matrix[0]);
    for (const std::size_t axis : {0, 1}) centre[axis] += (size[axis] / 2 - mean[axis] * needed) / 2;
  }
  return {focal, 0, centre[0], 0, focal, centre[1], 0, 0, 1};
}

}  // namespace

Matrix3 rotation_about(const Vector3& axis) {
  const Vector3 u = with_length(axis, 1);
  const Matrix3 cross = {0, -u[2], u[1], u[2], 0, -u[0], -u[1], u[0], 0};
  const Matrix3 twice = product(cross, cross);
  Matrix3 rotation = kIdentity;
  for (std::size_t i = 0; i < rotation.size(); ++i)
    rotation[i] += std::sin(length_of(axis)) * cross[i] + (1 - std::cos(length_of(axis))) * twice[i];
  return rotation;
}

Camera::Rectification rectify_pair(const MountedCamera& own, const MountedCamera& other) {
  if (own.size != other.size) {
    throw Error(fmt::format("the cameras are calibrated at {}x{} and {}x{}, and a pair needs one size", own.size.width,
                            own.size.height, other.size.width, other.size.height));
  }
  const Pose to_other = other.from_rig.after(own.from_rig.inverse());
  if (!(length_of(to_other.shift) > 1e-9)) throw Error("the cameras are in the same place; give each its calibration");
  if (to_other.rotation[8] <= 0) throw Error("the cameras look in different directions");

  // Each takes half of the turn between them, and then both turn until the baseline lies along an axis.
  const Vector3 turn = axis_of(to_other.rotation);
  const Matrix3 half_back = rotation_about(with_length(turn, -length_of(turn) / 2));
  const Vector3 baseline = with_length(applied(half_back, to_other.shift), 1);
  const bool is_fisheye = own.camera.lens == Camera::Lens::fisheye || other.camera.lens == Camera::Lens::fisheye;
  const std::size_t along = is_fisheye || std::abs(baseline[0]) > std::abs(baseline[1]) ? 0 : 1;
  const Vector3 normal = along == 0 ? Vector3{0, baseline[2], -baseline[1]} : Vector3{-baseline[2], 0, baseline[0]};
  const double tilt = std::atan2(length_of(normal), std::abs(baseline[along]));
  const Matrix3 level = rotation_about(with_length(normal, baseline[along] > 0 ? tilt : -tilt));
  const TurnedPair pair = {
      {{own.camera, product(level, transposed(half_back))}, {other.camera, product(level, half_back)}}};

  const Point size = {static_cast<double>(own.size.width), static_cast<double>(own.size.height)};
  const Matrix3 view = is_fisheye ? common_fisheye_view(pair, size) : common_pinhole_view(pair, size, 1 - along);
  const bool is_finite = std::ranges::all_of(view, [](double entry) { return std::isfinite(entry); });
  if (!is_finite || !(view[0] > 0)) throw Error("the cameras have no view in common");
  return {pair[0].rotation, view, applied(pair[0].rotation, own.from_rig.shift)};
}

}  // namespace pipeline_runtime
