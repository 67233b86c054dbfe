#include <fmt/core.h>

#include <algorithm>

#include "stages/gather/sampling.hpp"

namespace pipeline_runtime::stages {
namespace {

void require_matrix(const Stage& stage, const Shape& shape) {
  if (shape != Shape{2, 3} && shape != Shape{3, 3}) stage["matrix"].fail("must have 2 or 3 rows of 3 numbers");
}

Tensor warped(Stage& stage, const Spec& result, const Projection& project) {
  return stage.result(result, sample_at(stage, [&](const Index& at) {
                        const std::array<Value, 3> source = project(at[1], at[0]);
                        return std::array{source[0] / source[2], source[1] / source[2]};
                      }));
}

/// The matrix is a tensor's, so it is inverted on the device, in f32.
Tensor warp_by_tensor(Stage& stage) {
  const LiveNumbers given = stage.live_numbers("matrix");
  require_matrix(stage, given.shape);
  std::vector<Value> matrix = given.values;
  if (given.shape[0] == 2) matrix.insert(matrix.end(), {0.0F, 0.0F, 1.0F});
  stage.check_each_frame("matrix", abs(matrix[6]) + abs(matrix[7]) + abs(matrix[8]) > 0);
  std::vector<Value> to_source = given.values;
  if (!stage["inverse"].flag()) {
    const auto cofactor = [&](std::size_t row, std::size_t column) {
      const auto at = [&](std::size_t down, std::size_t right) {
        return matrix[(row + down) % 3 * 3 + (column + right) % 3];
      };
      return at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1);
    };
    const Value determinant = matrix[0] * cofactor(0, 0) + matrix[1] * cofactor(0, 1) + matrix[2] * cofactor(0, 2);
    stage.check_each_frame("matrix", is_finite(determinant) && is_finite(1.0F / determinant));
    for (std::size_t i = 0; i < to_source.size(); ++i) to_source[i] = cofactor(i % 3, i / 3) / determinant;
  }
  return warped(stage, displaced(stage.image().resampled(size_or_input(stage), kIdentity)), Projection(to_source));
}

Tensor warp(Stage& stage) {
  if (stage.source_of("matrix") != nullptr) return warp_by_tensor(stage);
  const Numbers given = stage.array("matrix");
  require_matrix(stage, given.shape);
  Matrix3 matrix = kIdentity;
  std::ranges::copy(given.values, matrix.begin());
  if (matrix[6] == 0 && matrix[7] == 0 && matrix[8] == 0)
    stage["matrix"].fail("has a last row of zeros, which leads nowhere; an affine one ends in 0, 0, 1");
  const std::optional<Matrix3> to_source = stage["inverse"].flag() ? matrix : inverse(matrix);
  if (!to_source) stage["matrix"].fail("has no inverse; if it leads from output to input, add 'inverse: true'");
  const Projection project(stage, *to_source, given.shape[0] == 2);
  return warped(stage, stage.image().resampled(size_or_input(stage), *to_source), project);
}

Tensor remap(Stage& stage) {
  const Tensor& map = stage.input(1);
  if (map.rank() != 3 || map.shape[2] != 2) {
    stage.fail(fmt::format("the map {} is {}; it must be [H,W,2], with x and y for each pixel", quote(map.name),
                           map.describe()));
  }
  const Spec result = displaced(stage.image().resampled(map.size(), kIdentity));
  return stage.result(result, sample_at(stage, [&](const Index& at) {
                        return std::array{map({at[0], at[1], 0}), map({at[0], at[1], 1})};
                      }));
}

}  // namespace

void declare_warp(Registry& registry) {
  const Parameter method = method_parameter({"linear", "nearest"});
  const Parameter fill = fill_parameter("what lies outside: 0, or invalid for depth");
  registry.push_back(
      {.op = "warp",
       .help = "`warpAffine` or `warpPerspective`, with exact coordinates.",
       .example = "in: camera, matrix: [[1, 0.2, 0], [0, 1, 0]]",
       .parameters = {parameter::array("matrix", "2x3 or 3x3, from input to output").live(),
                      parameter::flag("inverse", "the matrix leads from output to input").otherwise("false"),
                      parameter::size("size", "the result's; the input's by default").optional(), method, fill},
       .lower = warp});
  registry.push_back({.op = "remap",
                      .help = "`remap`, with exact coordinates. The second input is an [H,W,2] map of x and y.",
                      .example = "in: [camera, map]",
                      .min_inputs = 2,
                      .max_inputs = 2,
                      .parameters = {method, fill},
                      .lower = remap});
}

}  // namespace pipeline_runtime::stages
