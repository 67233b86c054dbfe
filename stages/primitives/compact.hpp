#pragma once

#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {

/// Some positions along an axis, in a defined order.
struct Selection {
  Tensor positions;  ///< i32. Those from `count` on hold anything.
  Tensor count;      ///< i32.
};

/// The positions of the elements of a u8 [N] that are not 0, in rising order.
Selection compact(Stage& stage, const Tensor& flags);

}  // namespace pipeline_runtime::stages
