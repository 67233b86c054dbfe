#pragma once

#include <algorithm>
#include <bit>
#include <string_view>

namespace pipeline_runtime {

/// The bytes of the first character; 0 if they are no UTF-8.
inline std::size_t character_length(std::string_view text) {
  const auto leading_ones = [](char c) {
    return static_cast<std::size_t>(std::countl_one(static_cast<unsigned char>(c)));
  };
  const std::size_t length = leading_ones(text[0]);
  if (length == 0) return 1;
  if (length == 1 || length > std::min<std::size_t>(4, text.size())) return 0;
  return std::ranges::all_of(text.substr(1, length - 1), [&](char c) { return leading_ones(c) == 1; }) ? length : 0;
}

inline bool is_utf8(std::string_view text) {
  while (!text.empty() && character_length(text) > 0) text.remove_prefix(character_length(text));
  return text.empty();
}

}  // namespace pipeline_runtime
