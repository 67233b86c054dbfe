#pragma once

#include "runtime/support/yuv.hpp"
#include "runtime/tensor/array.hpp"
#include "runtime/tensor/format.hpp"

namespace pipeline_runtime::io {

/// The built-in scene repeats after this many frames.
inline constexpr int kPatternFrames = 8;

/// A frame of the built-in scene: discs that circle over shaded tiles, with a camera's noise. As depth it is a floor
/// with obstacles and holes. As plain numbers it is grey: floats from 0 to 1, and integers from 0 to 255 at most.
void draw_pattern(const TensorInfo& tensor, YuvCoding coding, int frame, const View& to);
/// A list of nearly its capacity. With a column `z` it is a lidar's scan of a room, and otherwise points or boxes.
void draw_list_pattern(const TensorInfo& list, int frame, View& to);

}  // namespace pipeline_runtime::io
