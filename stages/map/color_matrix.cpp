#include <fmt/core.h>

#include <algorithm>

#include "stages/map/elementwise.hpp"

namespace pipeline_runtime::stages {
namespace {

constexpr std::int64_t kMaxChannels = 16;

Tensor color_matrix(Stage& stage) {
  const Tensor& in = stage.image();
  const LiveNumbers matrix = stage.live_numbers("matrix");
  const std::int64_t columns = in.channels();
  if (matrix.shape.size() > 2 || (matrix.shape.empty() ? 1 : matrix.shape.back()) != columns) {
    stage["matrix"].fail(fmt::format("must have a row for each output channel, with {} number(s) as {} has channels",
                                     columns, quote(in.name)));
  }
  const std::int64_t rows = std::ssize(matrix.values) / columns;
  if (std::max(rows, columns) > kMaxChannels)
    stage["matrix"].fail(fmt::format("has over {} channels; use conv2d", kMaxChannels));
  if (in.is_depth()) stage.fail(fmt::format("{} is depth, not colour; use 'scale'", quote(in.name)));
  const Spec mixed = in.recomputed(in.type).with_channels(rows);
  const Definition offset = per_channel(stage, "offset", mixed);
  return stage.result(mixed, [&](const Index& at) {
    std::vector<Value> channels;
    for (std::int64_t row = 0; row < rows; ++row) {
      std::vector<Value> terms;
      for (std::int64_t c = 0; c < columns; ++c)
        terms.insert(terms.end(), {matrix.values[row * columns + c], in({at[0], at[1], c})});
      channels.push_back(fold_unrolled(Op::fold_dot, terms));
    }
    return pick(at.back(), channels) + offset(at);
  });
}

}  // namespace

void declare_color_matrix(Registry& registry) {
  registry.push_back(
      {.op = "color_matrix",
       .help = "`matrix @ pixel + offset`.",
       .example = "in: camera, matrix: [[1.2, 0, 0], [0, 1, 0], [0, 0, 0.9]]",
       .parameters = {parameter::array("matrix", "a row for each output channel").live(),
                      parameter::numbers("offset", "one, or one for each output channel").otherwise("0").live()},
       .lower = color_matrix});
}

}  // namespace pipeline_runtime::stages
