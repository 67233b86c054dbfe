#include "runtime/tensor/geometry.hpp"

#include <cmath>

namespace pipeline_runtime {
namespace {

double cofactor(const Matrix3& matrix, std::size_t row, std::size_t column) {
  const auto at = [&](std::size_t down, std::size_t on) { return matrix[(row + down) % 3 * 3 + (column + on) % 3]; };
  return at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1);
}

}  // namespace

Matrix3 product(const Matrix3& a, const Matrix3& b) {
  Matrix3 result{};
  for (std::size_t i = 0; i < result.size(); ++i) {
    for (std::size_t k = 0; k < 3; ++k) result[i] += a[i / 3 * 3 + k] * b[k * 3 + i % 3];
  }
  return result;
}

double determinant(const Matrix3& m) {
  return m[0] * cofactor(m, 0, 0) + m[1] * cofactor(m, 0, 1) + m[2] * cofactor(m, 0, 2);
}

std::optional<Matrix3> inverse(const Matrix3& matrix) {
  const double divisor = determinant(matrix);
  if (!std::isnormal(divisor)) return std::nullopt;
  Matrix3 result{};
  for (std::size_t i = 0; i < result.size(); ++i) result[i] = cofactor(matrix, i % 3, i / 3) / divisor;
  return result;
}

Matrix3 transposed(const Matrix3& m) { return {m[0], m[3], m[6], m[1], m[4], m[7], m[2], m[5], m[8]}; }

Vector3 applied(const Matrix3& matrix, const Vector3& vector) {
  Vector3 result{};
  for (std::size_t i = 0; i < matrix.size(); ++i) result[i / 3] += matrix[i] * vector[i % 3];
  return result;
}

Pose Pose::inverse() const {
  return {transposed(rotation), applied(transposed(rotation), {-shift[0], -shift[1], -shift[2]})};
}

Pose Pose::after(const Pose& first) const {
  const Vector3 turned = applied(rotation, first.shift);
  return {product(rotation, first.rotation), {turned[0] + shift[0], turned[1] + shift[1], turned[2] + shift[2]}};
}

Matrix3 translation(double x, double y) { return {1, 0, x, 0, 1, y, 0, 0, 1}; }

Matrix3 resizing(Size original, Size resized) {
  const double x = static_cast<double>(original.width) / static_cast<double>(resized.width);
  const double y = static_cast<double>(original.height) / static_cast<double>(resized.height);
  return {x, 0, (x - 1) / 2, 0, y, (y - 1) / 2, 0, 0, 1};
}

Geometry Geometry::resampled(const Matrix3& to_source) const {
  Geometry moved{product(transform, to_source), std::nullopt, picture};
  const std::optional<Matrix3> from_source = inverse(to_source);
  if (camera && from_source) {
    moved.camera = camera;
    moved.camera->matrix = product(*from_source, camera->matrix);
    if (auto& rectified = moved.camera->rectification) rectified->matrix = product(*from_source, rectified->matrix);
  }
  return moved;
}

}  // namespace pipeline_runtime
