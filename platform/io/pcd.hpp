#pragma once

#include "platform/io/cloud.hpp"

namespace pipeline_runtime::io {

/// A list's rows from the Point Cloud Library's format: ascii, binary or binary_compressed.
Array decode_pcd(std::string_view bytes, const InputDeclaration& list, const std::string& path);

}  // namespace pipeline_runtime::io
