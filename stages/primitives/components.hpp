// Connected components, and what can be made of them. runs.cuh says what words and runs are.
#pragma once

#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {

/// A component is known by its root, which is its first run in raster order.
struct Components {
  Size size;
  Tensor bits;     ///< For each word.
  Tensor roots;    ///< For each word, a bit for each of its runs that is a root.
  Tensor parents;  ///< For each run, one whose own parent is its root.
  Tensor weights;  ///< For each root, the number of its component's pixels.
};

/// Of the pixels of a u8 image that are not 0. With `diagonals`, pixels that share only a corner are connected too.
Components find_components(Stage& stage, const Tensor& mask, bool diagonals);

struct Heaviest {
  Tensor labels;   ///< For each root, its rank plus 1, or 0.
  Tensor weights;  ///< By rank. Those from `count` on hold anything.
  Tensor count;
};

/// At most `most`, by falling weight and then in raster order. `least_weight` is an integer from 1.
Heaviest select_heaviest(Stage& stage, const Components& components, const Value& least_weight, std::int64_t most);

/// Each pixel's label, or 0. The `image` is i32.
Tensor paint_labels(Stage& stage, const Components& components, const Heaviest& heaviest, const Spec& image);

/// By rank. Axis 0 is x.
struct ComponentMoments {
  /// A start is held as its distance below this, so that every bound is a maximum that begins at 0.
  static constexpr std::int64_t kFlipped = INT32_MAX;

  Tensor bounds;
  Tensor sums;

  [[nodiscard]] Value start(const Value& rank, int axis) const { return kFlipped - max(bounds({rank, axis}), 0); }
  [[nodiscard]] Value end(const Value& rank, int axis) const { return bounds({rank, 2 + axis}); }
};

ComponentMoments sum_moments(Stage& stage, const Components& components, const Heaviest& heaviest);

}  // namespace pipeline_runtime::stages
