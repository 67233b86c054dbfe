#include <fmt/core.h>

#include <algorithm>

#include "stages/gather/sampling.hpp"

namespace pipeline_runtime::stages {
namespace {

Tensor warp(Stage& stage) {
  const Numbers given = stage.array("matrix");
  if (given.shape != Shape{2, 3} && given.shape != Shape{3, 3})
    stage["matrix"].fail("must have 2 or 3 rows of 3 numbers");
  Matrix3 matrix = kIdentity;
  std::ranges::copy(given.values, matrix.begin());
  if (matrix[6] == 0 && matrix[7] == 0 && matrix[8] == 0)
    stage["matrix"].fail("has a last row of zeros, which leads nowhere; an affine one ends in 0, 0, 1");
  const std::optional<Matrix3> to_source = stage["inverse"].flag() ? matrix : inverse(matrix);
  if (!to_source) stage["matrix"].fail("has no inverse; if it leads from output to input, add 'inverse: true'");
  const Projection project(stage, *to_source, given.shape[0] == 2);
  const Definition pixels = sample_at(stage, [&](const Index& at) {
    const std::array<Value, 3> source = project(at[1], at[0]);
    return std::array{source[0] / source[2], source[1] / source[2]};
  });
  return stage.result(stage.image().resampled(size_or_input(stage), *to_source), pixels);
}

Tensor remap(Stage& stage) {
  const Tensor& map = stage.input(1);
  if (map.rank() != 3 || map.shape[2] != 2) {
    stage.fail(fmt::format("the map {} is {}; it must be [H,W,2], with x and y for each pixel", quote(map.name),
                           map.describe()));
  }
  Spec result = stage.image().resampled(map.size(), kIdentity);
  result.geometry.clear();
  result.map.reset();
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
       .parameters = {parameter::array("matrix", "2x3 or 3x3, from input to output").live(),
                      parameter::flag("inverse", "the matrix leads from output to input").otherwise("false"),
                      parameter::size("size", "the result's; the input's by default").optional(), method, fill},
       .lower = warp});
  registry.push_back({.op = "remap",
                      .help = "`remap`, with exact coordinates. The second input is an [H,W,2] map of x and y.",
                      .min_inputs = 2,
                      .max_inputs = 2,
                      .parameters = {method, fill},
                      .lower = remap});
}

}  // namespace pipeline_runtime::stages
