#include "stages/gather/sampling.hpp"
#include "stages/stencil/valid_median.hpp"

namespace pipeline_runtime::stages {
namespace {

constexpr std::int64_t kMaxFactor = 16;
/// A sorting network for a larger block takes seconds to compile, and more registers than a thread has.
constexpr std::int64_t kMaxSortedFactor = 9;

Tensor decimate(Stage& stage) {
  const Tensor& in = stage.image();
  if (!in.is_depth()) stage.require_blendable();
  const std::int64_t factor = stage.integer("factor");
  const Size size = {in.shape[1] / factor, in.shape[0] / factor};
  if (size.width == 0 || size.height == 0) stage["factor"].fail("is larger than the image; make it smaller");
  return stage.result(in.resampled(size, resizing({factor, factor}, {1, 1})), [&](const Index& at) {
    const auto in_block = [&](const Value& column, const Value& row) {
      return pixel_at(in, at, at[1] * factor + column, at[0] * factor + row);
    };
    if (factor > kMaxSortedFactor) return lower_median_by_search(in, factor, in_block);
    std::vector<Value> block;
    block.reserve(factor * factor);
    for (std::int64_t i = 0; i < factor * factor; ++i) block.push_back(in_block(i % factor, i / factor));
    return lower_median_of_valid(in, block);
  });
}

}  // namespace

void declare_decimate(Registry& registry) {
  registry.push_back(
      {.op = "decimate",
       .help = "The lower median of each whole block's valid pixels.",
       .example = "in: depth, factor: 4",
       .parameters = {parameter::integer("factor", "a block's side").otherwise("2").within(1, kMaxFactor)},
       .lower = decimate});
}

}  // namespace pipeline_runtime::stages
