#include "stages/stencil/window.hpp"

namespace pipeline_runtime::stages {
namespace {

/// Narrow integers stay integers, which gives the same numbers as f32 and takes fewer instructions.
Value sample(const Window& window, const Index& at, int dx, int dy) {
  const Value value = window.at(at, dx, dy);
  return size_of(window.tensor.type) <= 2 ? value : to_float(value);
}

Spec signed_result(const Tensor& in) { return in.recomputed(in.type == Type::u8 ? Type::i16 : Type::f32); }

Tensor sobel(Stage& stage) {
  const Window window(signal_or_image(stage), border_of(stage));
  const std::string& mode = stage["mode"].text();
  return stage.result(signed_result(window.tensor), [&](const Index& at) {
    // Written by rows, so that pixels above and below each other share the rows' sums.
    const auto difference = [&](int dy) { return sample(window, at, 1, dy) - sample(window, at, -1, dy); };
    const auto smoothed = [&](int dy) {
      return sample(window, at, -1, dy) + sample(window, at, 1, dy) + sample(window, at, 0, dy) * 2;
    };
    const Value x = difference(-1) + difference(1) + difference(0) * 2;
    const Value y = smoothed(1) - smoothed(-1);
    if (mode == "l2") return sqrt(to_float(x) * x + to_float(y) * y);
    return mode == "x" ? x : mode == "y" ? y : abs(x) + abs(y);
  });
}

Tensor laplacian(Stage& stage) {
  const Window window(signal_or_image(stage), border_of(stage));
  return stage.result(signed_result(window.tensor), [&](const Index& at) {
    const auto p = [&](int dx, int dy) { return sample(window, at, dx, dy); };
    return p(0, -1) + p(-1, 0) + p(0, 0) * -4 + p(1, 0) + p(0, 1);
  });
}

}  // namespace

void declare_derivatives(Registry& registry) {
  registry.push_back(
      {.op = "sobel",
       .help = "The 3x3 `Sobel` gradient: i16 for u8, else f32.",
       .example = "in: gray, mode: x",
       .parameters = {parameter::word("mode", {"l1", "l2", "x", "y"}, "abs(x) + abs(y), the length, or one component")
                          .otherwise("l1"),
                      border_parameter()},
       .lower = sobel});
  registry.push_back({.op = "laplacian",
                      .help = "The five-point `Laplacian`: i16 for u8, else f32.",
                      .example = "in: gray",
                      .parameters = {border_parameter()},
                      .lower = laplacian});
}

}  // namespace pipeline_runtime::stages
