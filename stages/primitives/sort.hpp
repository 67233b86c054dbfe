#pragma once

#include "stages/primitives/compact.hpp"

namespace pipeline_runtime::stages {

/// All the elements of a u8 or f32 tensor that are above `floor`, by falling score and then by position. A position
/// counts elements in raster order. `floor` is an f32, and must not be negative.
Selection sort_above(Stage& stage, const Tensor& scores, const Value& floor);

}  // namespace pipeline_runtime::stages
