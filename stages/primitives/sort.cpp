#include "stages/primitives/sort.hpp"

#include <array>
#include <cstring>
#include <numeric>

#include "runtime/program/primitive.hpp"

namespace pipeline_runtime::stages {
namespace {

constexpr std::int64_t kRadix = 256;

std::uint32_t sort_key(float score) { return ~std::bit_cast<std::uint32_t>(score); }
std::uint32_t sort_key(std::uint8_t score) { return ~std::uint32_t{score}; }

/// Notes the position and the key of each score above the floor, and gives their number.
template <class Score>
std::int32_t collect(HostRows<const Score> scores, float floor, std::int32_t* positions, std::uint32_t* keys) {
  constexpr std::int64_t kGroup = 16;
  std::int32_t count = 0;
  for (std::int64_t y = 0; y < scores.rows(); ++y) {
    const Score* row = scores[y];
    for (std::int64_t first = 0; first < scores.columns(); first += kGroup) {
      const std::int64_t end = std::min(first + kGroup, scores.columns());
      constexpr std::array<std::byte, kGroup * sizeof(Score)> kNothing{};
      const void* group = row + first;
      if (end == first + kGroup && std::memcmp(group, kNothing.data(), kNothing.size()) == 0) continue;
      for (std::int64_t x = first; x < end; ++x) {
        positions[count] = static_cast<std::int32_t>(y * scores.columns() + x);
        keys[count] = sort_key(row[x]);
        count += static_cast<float>(row[x]) > floor ? 1 : 0;
      }
    }
  }
  return count;
}

template <class Score>
void sort_on_cpu(const PrimitiveCall& call) {
  std::array positions = {call.tensor<std::int32_t>("positions")[0], call.tensor<std::int32_t>("spare")[0]};
  std::array keys = {call.tensor<std::uint32_t>("keys")[0], call.tensor<std::uint32_t>("spare_keys")[0]};
  std::size_t from = sizeof(Score) % 2;
  const std::int32_t count =
      collect(call.tensor<const Score>("scores"), call.number("floor"), positions[from], keys[from]);
  for (std::size_t pass = 0; pass < sizeof(Score); ++pass, from ^= 1U) {
    const auto digit_of = [&](std::int32_t item) { return (keys[from][item] >> 8 * pass) % kRadix; };
    std::array<std::int32_t, kRadix> next_slot{};
    for (std::int32_t item = 0; item < count; ++item) ++next_slot[digit_of(item)];
    std::exclusive_scan(next_slot.begin(), next_slot.end(), next_slot.begin(), 0);
    for (std::int32_t item = 0; item < count; ++item) {
      const std::int32_t slot = next_slot[digit_of(item)]++;
      positions[from ^ 1U][slot] = positions[from][item];
      keys[from ^ 1U][slot] = keys[from][item];
    }
  }
  call.tensor<std::int32_t>("count")[0][0] = count;
}

}  // namespace

Selection sort_above(Stage& stage, const Tensor& scores, const Value& floor) {
  using enum Primitive::Use;
  using enum Primitive::Needed;
  constexpr int kThreads = 1024;
  constexpr std::int64_t kWarps = kThreads / 32;
  constexpr std::int64_t kVectorBytes = 16;
  constexpr std::int64_t kMostBlocks = 128;  // Each adds up the counts of all the others.
  constexpr std::int64_t kSharedBytes = ((kWarps + 2) * kRadix + kWarps) * 4;
  constexpr std::array<std::string_view, 8> kFunctions = {"count_digits<0>", "move_items<0>",   "count_digits<1>",
                                                          "move_items<1>",   "count_digits<2>", "move_items<2>",
                                                          "count_digits<3>", "move_items<3>"};
  const Layout layout(scores.type, scores.shape);
  const std::int64_t vectors = layout.rows * ceil_div(layout.row_bytes, kVectorBytes);
  const std::int64_t items = vectors * kVectorBytes / size_of(scores.type);
  const std::int64_t blocks = std::min(ceil_div(vectors, kThreads), kMostBlocks);
  const auto scratch = [&](const Shape& shape) { return stage.add_tensor({Type::i32, shape}); };
  Selection sorted{scratch({items}), scratch({1})};
  Primitive primitive{.name = "sort",
                      .operands = {{"scores", scores.id},
                                   {"positions", sorted.positions.id, written},
                                   {"count", sorted.count.id, written},
                                   {"spare", scratch({items}).id, written},
                                   {"keys", scratch({items}).id, written, on_cpu},
                                   {"spare_keys", scratch({items}).id, written, on_cpu},
                                   {"collected", scratch({blocks * kWarps}).id, written, on_gpu},
                                   {"in_block", scratch({blocks, kRadix}).id, written, on_gpu},
                                   {"before_warp", scratch({blocks * kWarps, kRadix}).id, written, on_gpu}},
                      .numbers = {{"floor", floor}},
                      .constants = {{"kThreads", kThreads}},
                      .on_cpu = scores.type == Type::u8 ? sort_on_cpu<std::uint8_t> : sort_on_cpu<float>};
  for (std::int64_t i = 0; i < 2 * size_of(scores.type); ++i)
    primitive.launches.push_back({kFunctions.at(i), kThreads, blocks, kSharedBytes});
  stage.add_primitive(std::move(primitive));
  return sorted;
}

}  // namespace pipeline_runtime::stages
