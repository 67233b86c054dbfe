// What the stages that move pixels share.
#pragma once

#include <cmath>

#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {

Parameter method_parameter(Words methods);
/// The `method` key. On depth and on class numbers it is `nearest`, and any other is refused.
std::string method_of(const Stage& stage);

Parameter fill_parameter(std::string_view help);
/// The `fill` key, for each channel; or else invalid for depth, and `otherwise` for the rest.
Definition fill_of(Stage& stage, int otherwise);

/// The `size` key, or else the input's.
inline Size size_or_input(const Stage& stage) {
  return stage.has("size") ? stage["size"].size() : stage.input().size();
}

/// The element of the same channel as `at`, at another pixel.
inline Value pixel_at(const Tensor& image, Index at, const Value& x, const Value& y) {
  at[0] = y;
  at[1] = x;
  return image(at);
}

/// An image whose pixel `p` is the input's pixel `to_source * p`, for a matrix of integers. A mosaic gets the name
/// of the pattern that it then starts with.
Spec moved(const Spec& image, Size size, const Matrix3& to_source);

/// An image whose pixels have moved in a way that is not known at load.
inline Spec displaced(Spec image) {
  image.geometry.clear();
  image.map.reset();
  return image;
}

/// Where a pixel of the result reads the input.
using Lookup = std::function<std::array<Value, 2>(const Index& at)>;

/// Samples the input at exact coordinates, by the `method` key, with the `fill` key outside.
Definition sample_at(Stage& stage, const Lookup& lookup);

/// The channel of `at`, at coordinates that lie inside the input.
Value sample_inside(const Stage& stage, const Index& at, const std::array<Value, 2>& source, bool is_nearest);

/// `matrix * (x, y, 1)`, with the matrix live. For an affine one the last value is the constant 1.
class Projection {
 public:
  Projection(Stage& stage, const Matrix3& matrix, bool is_affine);
  explicit Projection(std::vector<Value> entries) : entries_(std::move(entries)) {}
  std::array<Value, 3> operator()(const Value& x, const Value& y) const;

 private:
  std::vector<Value> entries_;
};

inline bool is_affine(const Matrix3& matrix) {
  return matrix[6] == 0 && matrix[7] == 0 && std::abs(matrix[8] - 1) < 1e-12;
}

}  // namespace pipeline_runtime::stages
