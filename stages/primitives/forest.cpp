#include "stages/primitives/forest.hpp"

#include <array>
#include <cstring>

#include "stages/primitives/runs.hpp"

namespace pipeline_runtime::stages {
namespace {

using runs::kMarked;
using runs::kRunsOfWord;
using runs::kWordBits;

/// A bit for each of 32 bytes that has one of the `wanted` bits.
std::uint32_t pack_bytes(const std::uint8_t* bytes, std::uint8_t wanted) {
  std::array<std::uint8_t, kWordBits> flags{};
  for (int i = 0; i < kWordBits; ++i) flags[i] = (bytes[i] & wanted) != 0 ? 1 : 0;
  std::uint32_t bits = 0;
  int shift = 0;
  for (const std::uint64_t eight : std::bit_cast<std::array<std::uint64_t, 4>>(flags)) {
    bits |= static_cast<std::uint32_t>(eight * 0x0102'0408'1020'4080 >> 56) << shift;
    shift += 8;
  }
  return bits;
}

/// Bands of rows are joined on all cores, and then to each other.
class RunForest {
 public:
  RunForest(const PrimitiveCall& call, bool has_marks)
      : mask_(call.tensor<const std::uint8_t>("mask")),
        bits_(call.tensor<std::uint32_t>("bits")[0]),
        parents_(call, "parents"),
        words_(call.constant("kWords")),
        diagonals_(call.constant("kDiagonals") != 0),
        has_marks_(has_marks) {}

  void read_row(std::int64_t y) const {
    for (std::int64_t x = 0, word = y * words_; x < words_; ++x, ++word) {
      const std::uint8_t* bytes = mask_[y] + x * kWordBits;
      std::array<std::uint8_t, kWordBits> padded{};
      if (const std::int64_t room = mask_.columns() - x * kWordBits; room < kWordBits)
        bytes = static_cast<std::uint8_t*>(std::memcpy(padded.data(), bytes, room));
      bits_[word] = pack_bytes(bytes, 255);
      const std::uint32_t marked = has_marks_ && bits_[word] != 0 ? pack_bytes(bytes, 128) : 0;
      runs::for_each_run(word, bits_[word], [&](std::int32_t run, int first, int length) {
        parents_[run] = (marked >> first << (kWordBits - length)) != 0 ? kMarked : run;
      });
      if (x > 0) join_across(word - 1, word);
    }
  }

  /// Two runs that touch are joined once, where the later of them starts.
  void join_to_row_above(std::int64_t y) const {
    const auto reach = [&](std::int64_t word) { return bits_[word] | (diagonals_ ? bits_[word] << 1 : 0); };
    for (std::int64_t x = 0, word = y * words_; x < words_; ++x, ++word) {
      const std::int64_t above = word - words_;
      const std::uint32_t upper_starts = starts(above);
      const std::uint32_t lower_starts = starts(word);
      std::uint32_t contacts = (lower_starts & reach(above)) | (upper_starts & reach(word));
      auto upper = static_cast<std::int32_t>(kRunsOfWord * above - 1);
      auto lower = static_cast<std::int32_t>(kRunsOfWord * word - 1);
      for (std::uint32_t rest = upper_starts | lower_starts; contacts != 0; rest &= rest - 1, contacts &= rest) {
        const std::uint32_t bit = rest & -rest;
        upper += (upper_starts & bit) != 0 ? 1 : 0;
        lower += (lower_starts & bit) != 0 ? 1 : 0;
        if ((contacts & bit) != 0) unite(upper, lower);
      }
      if (!diagonals_ || x == 0) continue;
      join_across(above - 1, word);
      join_across(word - 1, above);
    }
  }

 private:
  [[nodiscard]] std::uint32_t starts(std::int64_t word) const { return bits_[word] & ~(bits_[word] << 1); }

  [[nodiscard]] std::int32_t parent(std::int32_t run) const { return run == kMarked ? kMarked : parents_[run]; }
  [[nodiscard]] std::int32_t find(std::int32_t run) const {
    while (parent(run) != run) run = parents_[run] = parent(parents_[run]);
    return run;
  }
  void unite(std::int32_t a, std::int32_t b) const {
    if (parents_[a] == parents_[b]) return;
    a = find(parents_[a]);
    b = find(parents_[b]);
    if (a != b) parents_[std::max(a, b)] = std::min(a, b);
  }
  void join_across(std::int64_t left, std::int64_t right) const {
    if ((bits_[left] >> 31 & bits_[right]) != 0)
      unite(kRunsOfWord * left + std::popcount(starts(left)) - 1, kRunsOfWord * right);
  }

  HostRows<const std::uint8_t> mask_;
  std::uint32_t* bits_;
  runs::ByRun parents_;
  std::int64_t words_;
  bool diagonals_;
  bool has_marks_;
};

}  // namespace

void grow_forest(const PrimitiveCall& call, bool has_marks) {
  constexpr std::int64_t kBandRows = 64;
  const RunForest forest(call, has_marks);
  const std::int64_t height = call.constant("kHeight");
  call.for_each(ceil_div(height, kBandRows), [&](std::int64_t band) {
    for (std::int64_t y = band * kBandRows; y < std::min(height, (band + 1) * kBandRows); ++y) {
      forest.read_row(y);
      if (y % kBandRows != 0) forest.join_to_row_above(y);
    }
  });
  for (std::int64_t y = kBandRows; y < height; y += kBandRows) forest.join_to_row_above(y);
}

ForestPrimitive::ForestPrimitive(Stage& stage, const Tensor& mask, bool diagonals, std::string_view first_launch,
                                 std::int64_t more_shared_bytes)
    : bits(stage.add_tensor({Type::u32, {mask.size().height * runs::words_across(mask.size())}})),
      parents(stage.add_tensor({Type::i32, {kRunsOfWord, bits.shape[0]}})) {
  using enum Primitive::Use;
  constexpr std::int64_t kBytesOfTileForest = (kRunsOfWord + 1) * runs::kTileBytes + 4 * 641;
  constexpr int kEdgeThreads = 96;
  const Size size = mask.size();
  const std::int64_t tiles = runs::count_tiles(size);
  primitive = {
      .operands = {{"mask", mask.id}, {"bits", bits.id, written}, {"parents", parents.id, written}},
      .constants = {{"kHeight", size.height}, {"kWords", runs::words_across(size)}, {"kDiagonals", diagonals ? 1 : 0}},
      .launches = {{first_launch, runs::kTileThreads, tiles, kBytesOfTileForest + more_shared_bytes},
                   {"join_tiles", kEdgeThreads, tiles}}};
}

}  // namespace pipeline_runtime::stages
