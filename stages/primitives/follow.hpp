#pragma once

#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {

inline constexpr std::int64_t kMaxFlowWindow = 127;

/// u8 images, of which each is the `pyr_down` of the one before.
using Pyramid = std::vector<Tensor>;

struct Flow {
  Pyramid before;
  Pyramid after;
  Size window;
  /// How near to a point the way back must end. With infinity, that way is not gone.
  Value back_check = kInfinity;
};

/// Follows the first `count` rows of f32 `points`, which start with x and y, by Lucas and Kanade's method.
/// Gives f32 rows `x y found`, which hold anything from `count` on.
Tensor follow(Stage& stage, const Flow& flow, const Tensor& points, const Tensor& count);

}  // namespace pipeline_runtime::stages
