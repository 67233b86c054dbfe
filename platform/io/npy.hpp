#pragma once

#include <string>

#include "runtime/tensor/array.hpp"

namespace pipeline_runtime::io {

/// In either byte order and either axis order. f64 loads as f32, 64-bit integers as i32 if they fit, and bool as u8.
Array decode_npy(std::string_view bytes, const std::string& path);
/// Likewise, but a side may be 0.
Array decode_npy_or_empty(std::string_view bytes, const std::string& path);
Array read_npy(const std::string& path);
std::string encode_npy(const Array& array);

}  // namespace pipeline_runtime::io
