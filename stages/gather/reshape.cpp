#include <fmt/core.h>

#include <algorithm>

#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {
namespace {

Shape read_shape(const Stage& stage) {
  const std::int64_t count = element_count(stage.input().shape);
  Shape shape;
  for (const Setting& side : stage["shape"].one_or_more()) shape.push_back(side.integer({-1, kMaxElements}));
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    *open = count / std::max<std::int64_t>(element_count(shape), 1);
  }
  if (element_count(shape) != count) {
    stage["shape"].fail(
        fmt::format("does not hold the {} elements of {}; one side may be -1", count, stage.input().describe()));
  }
  return shape;
}

/// Axes of 1 at the front, as networks want them, leave each pixel in its place.
bool keeps_pixels(const Spec& in, const Shape& shape) {
  const auto past_ones = [](const Shape& sides) {
    return Shape(std::ranges::find_if(sides, [](std::int64_t side) { return side != 1; }), sides.end());
  };
  // Of an [H,W,C] image with one row, the 1 is no such axis.
  const bool drops_row =
      in.rank() == 3 && shape.size() == 2 && !in.planar && !in.stacked && in.shape[2] <= kMaxPixelChannels;
  return (in.geometry.size() == 1 || in.map) && shape.size() >= 2 && !drops_row &&
         past_ones(in.shape) == past_ones(shape);
}

Tensor reshape(Stage& stage) {
  const Tensor& in = stage.input();
  const Shape shape = read_shape(stage);
  Spec result = in.rearranged(shape);
  if (keeps_pixels(in, shape)) {
    result.geometry = in.geometry;
    result.map = in.map;
  }
  return stage.result(result, in.in_order_as(shape));
}

}  // namespace

void declare_reshape(Registry& registry) {
  registry.push_back({.op = "reshape",
                      .help = "`numpy.reshape`.",
                      .example = "in: planes, shape: [1, 3, -1]",
                      .parameters = {parameter::integers("shape", "the result's; one side may be -1")},
                      .lower = reshape});
}

}  // namespace pipeline_runtime::stages
