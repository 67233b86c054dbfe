// The next level of an image pyramid, as `pyrDown`.
#pragma once

#include "stages/stencil/window.hpp"

namespace pipeline_runtime::stages {

inline Spec halved(const Spec& image) {
  const Size half = {(image.shape[1] + 1) / 2, (image.shape[0] + 1) / 2};
  return image.recomputed(image.type).resampled(half, {2, 0, 0, 0, 2, 0, 0, 0, 1});
}

inline Definition blur_and_halve(const Tensor& image, Type result) {
  const bool is_integer = !is_float(image.type) && !is_float(result);
  return [is_integer, window = Window(image, Border::mirror)](Index at) {
    const auto binomial = [](const auto& tap) { return tap(-2) + tap(2) + (tap(-1) + tap(1)) * 4 + tap(0) * 6; };
    at[0] = at[0] * 2;
    at[1] = at[1] * 2;
    const Value sum = binomial([&](int dy) { return binomial([&](int dx) { return window.at(at, dx, dy); }); });
    return is_integer ? round_fixed(sum, 8) : sum * (1.0F / 256);
  };
}

}  // namespace pipeline_runtime::stages
