#include "stages/stencil/valid_median.hpp"
#include "stages/stencil/window.hpp"

namespace pipeline_runtime::stages {
namespace {

Tensor median(Stage& stage) {
  const Window window(signal_or_image(stage), Border::clamp);
  const Size size = stage["size"].size();
  if (size != Size{3, 3} && size != Size{5, 5}) stage["size"].fail("must be 3 or 5");
  const std::int64_t radius = size.width / 2;
  std::vector<Tap> taps;
  for (std::int64_t dy = -radius; dy <= radius; ++dy) {
    for (std::int64_t dx = -radius; dx <= radius; ++dx) taps.push_back({dx, dy});
  }
  if (!is_float(window.tensor.type))
    return stage.result(window.tensor, reduce_window(stage, window, Reduction::median, taps));
  return stage.result(window.tensor, [&](const Index& at) {
    std::vector<Value> values;
    values.reserve(taps.size());
    for (const Tap& tap : taps) values.push_back(window.at(at, tap.dx, tap.dy));
    return lower_median_of_valid(window.tensor, values);
  });
}

}  // namespace

void declare_median(Registry& registry) {
  registry.push_back({.op = "median",
                      .help = "`medianBlur`, with the border `clamp`. NaN is skipped.",
                      .example = "in: gray, size: 5",
                      .parameters = {parameter::size("size", "3 or 5").otherwise("3")},
                      .lower = median});
}

}  // namespace pipeline_runtime::stages
