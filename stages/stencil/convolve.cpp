#include "stages/stencil/window.hpp"

namespace pipeline_runtime::stages {
namespace {

Tensor convolve(Stage& stage) {
  const Tensor& in = signal_or_image(stage);
  const Numbers kernel = stage.array("kernel");
  if (kernel.shape.size() > 2) stage["kernel"].fail("must be rows of numbers, or a flat list along x");
  const std::int64_t width = kernel.shape.back();
  const std::int64_t height = std::ssize(kernel.values) / width;
  if (height > 1 && in.rank() == 1)
    stage["kernel"].fail("has several rows, and the input one dimension; give a flat list");
  const Size dilation = stage["dilation"].size();
  std::vector<Tap> taps;
  for (std::int64_t i = 0; i < width * height && taps.size() <= kMaxTaps; ++i) {
    if (kernel.values[i] == 0) continue;
    taps.push_back({(i % width - width / 2) * dilation.width, (i / width - height / 2) * dilation.height, 0,
                    static_cast<float>(kernel.values[i])});
  }
  return stage.result(in.recomputed(in.type), reduce_window(stage, {in, border_of(stage)}, Reduction::dot, taps));
}

}  // namespace

void declare_convolve(Registry& registry) {
  registry.push_back(
      {.op = "convolve",
       .help = "`filter2D` on an image or a signal: the kernel is not flipped, and is anchored at half its size.",
       .example = "in: gray, kernel: [[0, -1, 0], [-1, 5, -1], [0, -1, 0]]",
       .parameters = {parameter::array("kernel", "rows of weights, or a flat list along x"),
                      parameter::size("dilation", "the step between taps").otherwise("1").within(1, kMaxWindowSide),
                      border_parameter()},
       .lower = convolve});
}

}  // namespace pipeline_runtime::stages
