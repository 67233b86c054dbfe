#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "pipeline_runtime/description.hpp"

namespace pipeline_runtime::io {

/// Whether `a` comes first when runs of digits count as numbers: 2 before 10.
bool is_naturally_less(std::string_view a, std::string_view b);

/// The files that an input's file, folder or glob stands for, in their order.
/// Of a folder or a glob, only frames count: hidden files and other endings are passed over.
std::vector<std::string> list_frames(const InputDeclaration& input, std::vector<std::string>& notices);

/// Whether it is a folder with a file that would count as a frame of the input.
bool holds_frames(const std::string& path, const InputDeclaration& input);

/// If the file's name is a Unix time: seconds with any decimals, or 13, 16 or 19 digits.
std::optional<std::chrono::nanoseconds> time_in_name(const std::string& path);

}  // namespace pipeline_runtime::io
