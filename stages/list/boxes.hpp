// Points and boxes, taken from one image's pixels to another's.
#pragma once

#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {

using Box = std::array<Value, 4>;  ///< x1 y1 x2 y2.

/// A map between pixel centres, as one between edges.
inline Matrix3 between_edges(const Matrix3& matrix) {
  return product(translation(0.5, 0.5), product(matrix, translation(-0.5, -0.5)));
}

/// `matrix` has nine entries.
inline std::array<Value, 2> mapped_point(const std::vector<Value>& matrix, const Value& x, const Value& y) {
  const auto row = [&](std::size_t i) { return fma(matrix[i], x, fma(matrix[i + 1], y, matrix[i + 2])); };
  return {row(0) / row(6), row(3) / row(6)};
}

/// The least box around its mapped corners.
inline Box mapped_box(const std::vector<Value>& matrix, const Box& box) {
  std::vector<Value> xs;
  std::vector<Value> ys;
  for (const std::size_t corner : {0, 1, 2, 3}) {
    const auto [x, y] = mapped_point(matrix, box.at(corner % 2 * 2), box.at(1 + corner / 2 * 2));
    xs.push_back(x);
    ys.push_back(y);
  }
  return {fold_unrolled(Op::fold_min, xs), fold_unrolled(Op::fold_min, ys), fold_unrolled(Op::fold_max, xs),
          fold_unrolled(Op::fold_max, ys)};
}

}  // namespace pipeline_runtime::stages
