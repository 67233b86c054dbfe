#pragma once

#include <optional>

#include "runtime/support/yuv.hpp"
#include "runtime/tensor/array.hpp"
#include "runtime/tensor/format.hpp"

namespace pipeline_runtime::io {

/// A picture as a camera of this format would deliver it, less a last row or column that the format has no place for.
/// The format is not depth. `white` is the picture's, where that is not the most that its type holds.
Array as_from_camera(const Array& picture, const Format& format, YuvCoding coding,
                     std::optional<std::int64_t> white = std::nullopt);

}  // namespace pipeline_runtime::io
