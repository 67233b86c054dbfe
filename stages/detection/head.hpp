// How a detector's output holds its candidates.
#pragma once

#include "stages/primitives/decode.hpp"

namespace pipeline_runtime::stages {

inline const Words kHeadLayouts = {"yolov8", "yolov5", "yolox", "boxes"};

/// Of the stage's first input, by its `layout` key. A tensor that cannot be such a head is refused.
HeadLayout layout_of_head(const Stage& stage);

/// That input as `decode` takes it. `seen` is the image that the network saw, or null.
Tensor decodable_head(Stage& stage, const HeadLayout& layout, const Spec* seen);

}  // namespace pipeline_runtime::stages
