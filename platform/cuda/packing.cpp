#include "platform/cuda/packing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

namespace pipeline_runtime::cuda {

std::string pick_bytes(std::span<const ByteOf> bytes) {
  std::vector<std::string_view> words;
  std::int64_t selector = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const std::int64_t source = std::ranges::find(words, bytes[i].word) - words.begin();
    if (source == std::ssize(words)) words.emplace_back(bytes[i].word);
    selector += (4 * source + bytes[i].index) << (4 * i);
  }
  if (words.size() > 2)
    return fmt::format("permute({}, {}, 0x5410)", pick_bytes(bytes.first(2)), pick_bytes(bytes.subspan(2)));
  const bool is_in_place = selector == 0x3210 % (1 << (4 * bytes.size()));
  if (is_in_place) return fmt::format("u32({})", words[0]);
  return fmt::format("permute({}, {}, {:#x})", words.front(), words.back(), selector);
}

std::optional<Value> before_saturation(const Value& value) {
  Value inner = value;
  if (inner->op == Op::min && inner[1] == UINT8_MAX) inner = Value(inner[0]);
  if (inner->op == Op::max && inner[1] == 0) inner = Value(inner[0]);
  return inner == value || inner->is_wide() ? std::nullopt : std::optional(inner);
}

}  // namespace pipeline_runtime::cuda
