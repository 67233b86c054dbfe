// The corner detectors, as formulas, and what the stages that use them share.
#pragma once

#include "stages/primitives/spread.hpp"

namespace pipeline_runtime::stages {

/// The stage's input with this index, which must be one channel of u8, and as large as its first.
const Tensor& grey_input(const Stage& stage, std::size_t index);

std::vector<Parameter> corner_parameters(std::string_view most, std::string_view min_distance);
SpreadRule spread_rule(const Stage& stage);

struct Corners {
  Tensor scores;     ///< Of each pixel.
  Selection sorted;  ///< All corners, by falling score and then in raster order.
};

/// Of the stage's first input. A second one is a mask.
Corners find_corners(Stage& stage);

}  // namespace pipeline_runtime::stages
