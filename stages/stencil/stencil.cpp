#include <fmt/core.h>

#include <cmath>

#include "stages/stencil/window.hpp"

namespace pipeline_runtime::stages {
namespace {

constexpr double kMaxOffset = 1 << 20;

std::vector<Tap> read_points(const Stage& stage, const Numbers& points) {
  const std::int64_t dimensions = points.shape.back() - 1;
  std::vector<Tap> taps;
  for (auto point = points.values.begin(); point != points.values.end(); point += dimensions + 1) {
    const auto offset = [&](std::int64_t axis) {
      const double value = axis < dimensions ? point[axis] : 0;
      if (value != std::floor(value) || std::abs(value) > kMaxOffset) {
        stage["points"].fail(fmt::format(
            "has the offset {}; offsets are whole numbers up to {}, and the weight comes last", value, kMaxOffset));
      }
      return static_cast<std::int64_t>(value);
    };
    const Tap tap = {offset(0), offset(1), offset(2), static_cast<float>(point[dimensions])};
    if (point[dimensions] != 0) taps.push_back(tap);
  }
  return taps;
}

Tensor stencil(Stage& stage) {
  const Numbers points = stage.array("points");
  const std::int64_t dimensions = points.shape.back() - 1;
  if (points.shape.size() != 2 || dimensions < 1 || dimensions > 3)
    stage["points"].fail("must be a list of [dx, w], of [dx, dy, w] or of [dx, dy, dz, w]");
  const Tensor& in = dimensions == 3 ? stage.input() : signal_or_image(stage);
  stage.require_blendable();
  if (dimensions == 3 ? in.rank() != 3 : in.rank() < dimensions) {
    stage["points"].fail(fmt::format("has {} offsets, and {} is {}; give one for each dimension", dimensions,
                                     quote(in.name), in.describe()));
  }
  Window window(in, border_of(stage));
  if (dimensions == 3) window.axes = {2, 1, 0};
  return stage.result(in.recomputed(in.type), reduce_window(stage, window, Reduction::dot, read_points(stage, points)));
}

}  // namespace

void declare_stencil(Registry& registry) {
  registry.push_back({.op = "stencil",
                      .help = "A weighted sum of neighbours on a signal, an image or a [D,H,W] volume.",
                      .example = "in: gray, points: [[-1, 0, 0.5], [1, 0, 0.5]]",
                      .parameters = {parameter::array("points", "[dx, w], [dx, dy, w] or [dx, dy, dz, w] for each"),
                                     border_parameter()},
                      .lower = stencil});
}

}  // namespace pipeline_runtime::stages
