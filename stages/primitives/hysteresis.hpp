#pragma once

#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {

/// Of a u8 image, 255 in the 8-connected components of what is not 0 that have a pixel from 128, and else 0.
/// The result has the labels of `image`.
Tensor keep_strong_components(Stage& stage, const Tensor& mask, const Spec& image);

}  // namespace pipeline_runtime::stages
