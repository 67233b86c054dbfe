// Matching what users type against fixed words.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace pipeline_runtime {

using Words = std::vector<std::string_view>;

/// ASCII only, whatever the locale.
std::string lowercase(std::string_view text);
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_identifier(std::string_view text);
/// In quotes, shortened, and safe to print on a terminal.
std::string quote(std::string_view text);
/// With `***` for the passwords in addresses, and in GStreamer's properties.
std::string without_passwords(std::string_view text);
/// As in "a, b or c".
std::string list_words(const Words& words);
/// The fix for an unknown word: the nearest known one if it looks misspelt, or else `where_listed`, or else all.
std::string suggest(std::string_view unknown, const Words& known, std::string_view where_listed = {});

}  // namespace pipeline_runtime
