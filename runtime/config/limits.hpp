// How large a pipeline or calibration file may be. docs/limits.md states these; they may rise, but never fall.
#pragma once

#include <cstddef>
#include <string>

namespace pipeline_runtime::limits {

inline constexpr std::size_t kFileBytes = 1 << 20;
inline constexpr std::size_t kNesting = 32;
/// Of a key or a name, which is copied wherever it applies.
inline constexpr std::size_t kNameLength = 255;
inline constexpr std::size_t kInputs = 256;
inline constexpr std::size_t kColumns = 64;
inline constexpr std::size_t kStages = 10'000;
/// Counting every copy that anchors and aliases make; and again for the copies that `each` makes.
inline constexpr std::size_t kValues = 250'000;

/// A long text counts as several values.
inline std::size_t values_in(const std::string& text) { return 1 + text.size() / 64; }

}  // namespace pipeline_runtime::limits
