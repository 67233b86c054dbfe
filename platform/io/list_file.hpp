#pragma once

#include "platform/io/cloud.hpp"

namespace pipeline_runtime::io {

/// One frame of a list input, as f32 [length, columns], from a .npy, .bin or .pcd file.
Array read_list(const std::string& path, const InputDeclaration& list);

}  // namespace pipeline_runtime::io
