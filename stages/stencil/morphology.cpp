#include <algorithm>
#include <cmath>

#include "stages/stencil/window.hpp"

namespace pipeline_runtime::stages {
namespace {

/// OpenCV's getStructuringElement, for a cross or an ellipse.
std::vector<Tap> element(Size size, bool is_cross) {
  const std::int64_t half_x = size.width / 2;
  const std::int64_t half_y = size.height / 2;
  std::vector<Tap> taps;
  for (std::int64_t dy = -half_y; dy < size.height - half_y && taps.size() <= kMaxTaps; ++dy) {
    const double bulge =
        half_y == 0 ? 0
                    : std::sqrt(static_cast<double>(half_y * half_y - dy * dy) / static_cast<double>(half_y * half_y));
    const std::int64_t reach = is_cross ? (dy == 0 ? half_x : 0) : std::lrint(static_cast<double>(half_x) * bulge);
    for (std::int64_t dx = -reach; dx <= std::min(reach, size.width - 1 - half_x); ++dx) taps.push_back({dx, dy});
  }
  return taps;
}

template <Reduction kExtreme>
Tensor morphology(Stage& stage) {
  const Tensor& in = signal_or_image(stage);
  const Size size = window_size(stage);
  const std::string& shape = stage["shape"].text();
  // Each shape holds all that lies between a tap and its centre, so repeating the edge is the same as leaving out
  // what lies beyond it.
  if (shape == "rect" || in.rank() == 1) {
    return stage.result(in, reduce_separably(stage, in, Border::clamp, kExtreme, std::vector<double>(size.width, 1),
                                             std::vector<double>(size.height, 1)));
  }
  return stage.result(in, reduce_window(stage, {in, Border::clamp}, kExtreme, element(size, shape == "cross")));
}

}  // namespace

void declare_morphology(Registry& registry) {
  const std::vector<Parameter> parameters = {
      parameter::size("size", "the window").otherwise("3").within(1, kMaxWindowSide),
      parameter::word("shape", {"rect", "ellipse", "cross"}, "as `getStructuringElement`").otherwise("rect")};
  registry.push_back({.op = "erode",
                      .help = "The least value in a window. Pixels outside take no part.",
                      .example = "in: mask, size: 5",
                      .parameters = parameters,
                      .lower = morphology<Reduction::min>});
  registry.push_back({.op = "dilate",
                      .help = "The greatest value in a window. Pixels outside take no part.",
                      .example = "in: mask, size: 9, shape: ellipse",
                      .parameters = parameters,
                      .lower = morphology<Reduction::max>});
}

}  // namespace pipeline_runtime::stages
