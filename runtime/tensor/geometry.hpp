// Where an image's pixels come from, and the camera that saw them. Pixel centres lie on integers.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/tensor/format.hpp"

namespace pipeline_runtime {

using Vector3 = std::array<double, 3>;

inline constexpr Matrix3 kIdentity = {1, 0, 0, 0, 1, 0, 0, 0, 1};

Matrix3 product(const Matrix3& a, const Matrix3& b);
double determinant(const Matrix3& matrix);
/// Nothing if the matrix is singular.
std::optional<Matrix3> inverse(const Matrix3& matrix);
Matrix3 transposed(const Matrix3& matrix);
std::array<double, 3> applied(const Matrix3& matrix, const std::array<double, 3>& vector);
Matrix3 translation(double x, double y);
/// From a pixel of the resized image to the original's, when the two cover the same area.
Matrix3 resizing(Size original, Size resized);

struct MountedCamera;

struct Camera {
  enum class Lens : std::uint8_t { pinhole, fisheye };
  struct Rectification {
    Matrix3 rotation;
    Matrix3 matrix;
    Vector3 shift{};  ///< The `t` of `P = matrix * [I | t]`, in metres. Those of a pair differ by its baseline.
  };

  Matrix3 matrix = kIdentity;
  Lens lens = Lens::pinhole;
  std::vector<double> distortion;  ///< In OpenCV's order.
  std::optional<Rectification> rectification;
  std::string why_no_rectification;  ///< If the calibration has one that cannot be used.
  LensState state = LensState::raw;
  bool needs_precision = false;  ///< Its radial terms cancel so far that plain f32 sums would misplace pixels.
  std::shared_ptr<const MountedCamera> mounted;  ///< Where the calibration tells its place on a rig.
};

/// Takes a point `p` to `rotation * p + shift`.
struct Pose {
  Matrix3 rotation = kIdentity;
  Vector3 shift{};

  [[nodiscard]] Pose inverse() const;
  /// `first`, and then this.
  [[nodiscard]] Pose after(const Pose& first) const;
};

/// A camera as it was calibrated, before any stage moved its pixels.
struct MountedCamera {
  Camera camera;
  Size size;
  Pose from_rig;
};

struct Geometry {
  Matrix3 transform = kIdentity;  ///< To the pixel of the pipeline's input.
  std::optional<Camera> camera;
  Size picture;  ///< That input's size.

  /// The geometry of an image whose pixel `p` shows this one's pixel `to_source * p`.
  [[nodiscard]] Geometry resampled(const Matrix3& to_source) const;
};

}  // namespace pipeline_runtime
