#include "runtime/tensor/layout.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

namespace pipeline_runtime {

std::int64_t element_count(const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) {
    count = std::min(count * std::clamp<std::int64_t>(extent, 0, kMaxElements + 1), kMaxElements + 1);
  }
  return count;
}

std::string shape_problem(const Shape& shape) {
  const std::string text = fmt::format("[{}]", fmt::join(shape, ", "));
  if (shape.empty() || shape.size() > kMaxRank) {
    return fmt::format("the shape {} has {} dimensions; a tensor has 1 to {}", text, shape.size(), kMaxRank);
  }
  if (element_count(shape) == 0) return fmt::format("the shape {} is empty; every side must be at least 1", text);
  if (element_count(shape) > kMaxElements) {
    return fmt::format("the shape {} is too large; a tensor has fewer than 2^31 elements", text);
  }
  return {};
}

std::string describe(Type type, const Shape& shape) {
  return fmt::format("{}[{}]", name_of(type), fmt::join(shape, ", "));
}

bool has_channels_last(const Shape& shape) { return shape.size() >= 3 && shape.back() <= kMaxPixelChannels; }

Layout::Layout(Type type, const Shape& shape) {
  const bool interleaved = has_channels_last(shape);
  channels = interleaved ? shape.back() : 1;
  columns = shape[shape.size() - (interleaved ? 2 : 1)];
  rows = element_count(shape) / (columns * channels);
  const auto narrow_group = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(columns)));
  padded_columns = round_up(columns, std::min(kMaxPixelGroup, narrow_group));
  row_bytes = columns * channels * size_of(type);
  pitch = round_up(padded_columns * channels * size_of(type), kRowAlignment);
}

View Layout::view(void* data, Memory memory) const {
  return {data, static_cast<std::size_t>(rows), static_cast<std::size_t>(row_bytes), static_cast<std::size_t>(pitch),
          memory};
}

void copy_rows(const View& from, const View& to) {
  for (std::int64_t row = 0; row < static_cast<std::int64_t>(from.rows); ++row) {
    std::memcpy(row_of(to, row), row_of(from, row), from.row_bytes);
  }
}

}  // namespace pipeline_runtime
