#pragma once

#include <filesystem>

#include "runtime/run/platform.hpp"

namespace pipeline_runtime::jetson {

/// What the files under a root directory say. What they do not say is empty.
Board read_board(const std::filesystem::path& root);

}  // namespace pipeline_runtime::jetson
