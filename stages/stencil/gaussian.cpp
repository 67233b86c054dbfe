#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "stages/stencil/window.hpp"

namespace pipeline_runtime::stages {
namespace {

constexpr int kFixedPointBits = 8;

/// OpenCV's getGaussianKernel.
std::vector<double> bell(std::int64_t size, double sigma) {
  const std::vector<std::vector<double>> fixed = {
      {1}, {1, 2, 1}, {1, 4, 6, 4, 1}, {2, 7, 14, 18, 14, 7, 2}, {4, 13, 30, 51, 60, 51, 30, 13, 4}};
  const std::int64_t radius = size / 2;
  std::vector<double> weights;
  if (sigma == 0 && radius < std::ssize(fixed)) {
    weights = fixed[radius];
  } else {
    const double spread = sigma > 0 ? sigma : 0.3 * static_cast<double>(radius - 1) + 0.8;
    for (std::int64_t x = -radius; x <= radius; ++x)
      weights.push_back(x == 0 ? 1 : std::exp(static_cast<double>(-x * x) / (2 * spread * spread)));
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
  return weights;
}

/// Rounds the weights as OpenCV does, carrying each error inwards, and returns the bits of fraction that they need.
int make_integers(std::vector<double>& weights) {
  const std::size_t middle = weights.size() / 2;
  double error = 0;
  weights[middle] = 1 << kFixedPointBits;
  for (std::size_t i = 0; i < middle; ++i) {
    const double wanted = std::ldexp(weights[i], kFixedPointBits) + error;
    weights[i] = weights[weights.size() - 1 - i] = std::nearbyint(wanted);
    error = wanted - weights[i];
    weights[middle] -= 2 * weights[i];
  }
  int bits = kFixedPointBits;
  for (; std::ranges::all_of(weights, [](double weight) { return std::fmod(weight, 2) == 0; }); --bits) {
    for (double& weight : weights) weight /= 2;
  }
  return bits;
}

Size size_of_window(const Stage& stage, double sigma) {
  if (stage.has("size")) {
    const Size size = window_size(stage);
    if (size.width % 2 == 0 || size.height % 2 == 0)
      stage["size"].fail(fmt::format("must be odd, as {} is", size.width | 1));
    return size;
  }
  if (sigma == 0) stage.fail("gaussian needs 'size' or 'sigma'; give one or both");
  const std::int64_t side = std::lrint(sigma * (stage.input().type == Type::u8 ? 6 : 8) + 1) | 1;
  return {side, stage.input().rank() == 1 ? 1 : side};
}

Tensor gaussian(Stage& stage) {
  const Tensor& in = signal_or_image(stage);
  const double sigma = stage.has("sigma") ? stage["sigma"].number() : 0;
  const Size size = size_of_window(stage, sigma);
  std::vector<double> along_x = bell(size.width, sigma);
  std::vector<double> along_y = bell(size.height, sigma);
  const Spec blurred = in.recomputed(in.type);
  if (in.type != Type::u8 || is_float(stage.result_type(in.type))) {
    return stage.result(blurred, reduce_separably(stage, in, border_of(stage), Reduction::dot, along_x, along_y));
  }
  const int bits = make_integers(along_x) + make_integers(along_y);
  const Definition sum = reduce_separably(stage, in, border_of(stage), Reduction::sum, along_x, along_y);
  return stage.result(blurred, [&](const Index& at) { return round_fixed(sum(at), bits); });
}

}  // namespace

void declare_gaussian(Registry& registry) {
  registry.push_back(
      {.op = "gaussian",
       .help = "`GaussianBlur`. Give `size`, `sigma` or both.",
       .example = "in: camera, sigma: 2",
       .parameters = {parameter::size("size", "the window, with odd sides").optional().within(1, kMaxWindowSide),
                      parameter::number("sigma", "the standard deviation, in pixels").optional().within(0, 500),
                      border_parameter()},
       .lower = gaussian});
}

}  // namespace pipeline_runtime::stages
