// How a tensor lies in memory.
#pragma once

#include <cstdint>
#include <string>

#include "runtime/support/rounding.hpp"
#include "runtime/tensor/type.hpp"

namespace pipeline_runtime {

inline constexpr std::size_t kMaxRank = 4;
inline constexpr std::int64_t kMaxElements = INT32_MAX;
/// Up to this many channels are computed side by side, as one pixel.
inline constexpr std::int64_t kMaxPixelChannels = 4;
/// Rows start on multiples of this, so that the widest vector access is aligned.
inline constexpr std::int64_t kRowAlignment = 16;
/// Rows have room for whole groups of this many pixels, so that a GPU thread never has to split a store.
inline constexpr std::int64_t kMaxPixelGroup = 16;

/// Saturates just above kMaxElements.
std::int64_t element_count(const Shape& shape);
/// Why no tensor can have this shape, or nothing.
std::string shape_problem(const Shape& shape);
/// As in "u8[1080, 1920, 3]".
std::string describe(Type type, const Shape& shape);

/// Whether the last axis holds a pixel's channels, which makes a row the last two axes.
bool has_channels_last(const Shape& shape);

struct Layout {
  Layout(Type type, const Shape& shape);

  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t padded_columns = 0;
  std::int64_t channels = 1;  ///< Interleaved ones.
  std::int64_t row_bytes = 0;
  std::int64_t pitch = 0;

  [[nodiscard]] std::int64_t bytes() const { return rows * pitch; }
  [[nodiscard]] std::int64_t payload_bytes() const { return rows * row_bytes; }
  [[nodiscard]] View view(void* data, Memory memory = Memory::pageable) const;
};

inline std::byte* row_of(const View& view, std::int64_t row) {
  return static_cast<std::byte*>(view.data) + row * static_cast<std::int64_t>(view.pitch);
}

void copy_rows(const View& from, const View& to);

}  // namespace pipeline_runtime
