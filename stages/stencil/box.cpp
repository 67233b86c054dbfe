#include "stages/stencil/window.hpp"

namespace pipeline_runtime::stages {
namespace {

Tensor box(Stage& stage) {
  const Tensor& in = signal_or_image(stage);
  const Size size = window_size(stage);
  const bool is_exact = !is_float(in.type) && size_of(in.type) <= 2;
  const Definition sum = reduce_separably(stage, in, border_of(stage), is_exact ? Reduction::sum : Reduction::dot,
                                          std::vector<double>(size.width, 1), std::vector<double>(size.height, 1));
  const double share = 1 / static_cast<double>(size.width * size.height);
  return stage.result(in.recomputed(in.type), [&](const Index& at) { return sum(at) * share; });
}

}  // namespace

void declare_box(Registry& registry) {
  registry.push_back(
      {.op = "box",
       .help = "The mean of a window, as `blur`.",
       .example = "in: gray, size: 15",
       .parameters = {parameter::size("size", "the window").within(1, kMaxWindowSide), border_parameter()},
       .lower = box});
}

}  // namespace pipeline_runtime::stages
