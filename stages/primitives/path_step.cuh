// One step along a path of semi-global matching. A warp takes it, and each lane holds a few consecutive disparities,
// two to a word. Costs are never stored: counting their bits again is cheaper than reading them.
#pragma once

#include "primitive.cuh"

/// Neighbours in a row, whose costs come from the same loads.
constexpr i32 kRun = 4;
constexpr u32 kBothHalves = 0x1'0001;

/// A lane's share of a number for each disparity.
template <i32 kCount>
struct Cells {
  static constexpr i32 kPairs = kCount / 2;
  static constexpr i32 kBytes = kCount;  ///< In a volume.

  u32 pair[kPairs];

  DEVICE Cells operator+(Cells other) const {
#pragma unroll
    for (i32 i = 0; i < kPairs; ++i) other.pair[i] += pair[i];
    return other;
  }
  DEVICE Cells operator*(u32 factor) const {
    Cells product;
#pragma unroll
    for (i32 i = 0; i < kPairs; ++i) product.pair[i] = pair[i] * factor;
    return product;
  }
  /// The low or the high byte of each.
  DEVICE Cells byte(u32 which) const {
    Cells bytes;
#pragma unroll
    for (i32 i = 0; i < kPairs; ++i) bytes.pair[i] = permute(pair[i], 0, 0x4240 + which * 0x0101);
    return bytes;
  }

  DEVICE void store_bytes(bool is_wanted, u8* address) const {
    Vector<kCount> bytes;
#pragma unroll
    for (i32 i = 0; i < kPairs; i += 2) bytes.word[i / 2] = permute(pair[i], pair[(i + 1) % kPairs], 0x6420);
    store<kCount>(is_wanted, address, bytes);
  }
  static DEVICE Cells from_bytes(const Vector<kCount>& bytes) {
    Cells cells;
#pragma unroll
    for (i32 i = 0; i < kPairs; ++i) cells.pair[i] = permute(bytes.word[i / 2], 0, i % 2 == 0 ? 0x4140 : 0x4342);
    return cells;
  }
};

template <class Operands>
using CellsOf = Cells<Operands::kDisparities / kWarpSize>;

/// What a path carries on from a pixel where it costs this much.
template <class Operands, i32 kCount>
DEVICE Cells<kCount> carry(const Operands& in, const Cells<kCount>& costs) {
  constexpr i32 kPairs = kCount / 2;
  u32 own_least = costs.pair[0];
#pragma unroll
  for (i32 i = 1; i < kPairs; ++i) own_least = least_of_pairs(own_least, costs.pair[i]);
  const u32 least_cost = least_in_warp(least_of_pairs(own_least, permute(own_least, 0, 0x1032)));  // In both halves.

  // Pairs that straddle the lane's own. The first and the last disparity are their own missing neighbours.
  u32 between[kPairs + 1];
  const u32 first = costs.pair[0];
  const u32 last = costs.pair[kPairs - 1];
  between[0] = permute(shuffle<-1>(last), first, lane_index() == 0 ? 0x5454 : 0x5432);
  between[kPairs] = permute(last, shuffle<1>(first), lane_index() == kWarpSize - 1 ? 0x3232 : 0x5432);
#pragma unroll
  for (i32 i = 1; i < kPairs; ++i) between[i] = permute(costs.pair[i - 1], costs.pair[i], 0x5432);

  Cells<kCount> carried;
#pragma unroll
  for (i32 i = 0; i < kPairs; ++i) {
    const u32 stepped = least_of_pairs(between[i], between[i + 1]) + in.p1() * kBothHalves;
    carried.pair[i] = least_of_pairs(least_of_pairs(costs.pair[i], stepped) - least_cost, in.p2() * kBothHalves);
  }
  return carried;
}

/// The census words that a lane needs for a run. Unless `kIsAligned`, it may start at any x.
template <class Operands, bool kIsAligned = true>
struct Run {
  static constexpr i32 kCount = Operands::kDisparities / kWarpSize;

  i32 x;
  u32 left[kRun];
  u32 right[kCount + kRun];

  Run() = default;
  DEVICE Run(const Operands& in, i32 y, i32 first) : x(first) {
    read<kIsAligned ? kRun : 1>(left, in.left, y, x);
    read<kIsAligned ? (kCount < kRun ? kCount : kRun) : 1>(right, in.right, y, x - i32(lane_index() + 1) * kCount);
  }

  DEVICE bool has(i32 pixel) const { return (kIsAligned && Operands::kWidth % kRun == 0) || is_in_row(x + pixel); }

  /// Zeros outside the image, so that a path arrives with nothing.
  DEVICE Cells<kCount> costs(i32 pixel) const {
    const u32 mask = has(pixel) ? ~0U : 0;
    const auto cost = [&](i32 d) { return count_bits((left[pixel] ^ right[kCount + pixel - d]) & mask); };
    Cells<kCount> cells;
#pragma unroll
    for (i32 d = 0; d < kCount; d += 2) cells.pair[d / 2] = permute(cost(d), cost(d + 1), 0x5410);
    return cells;
  }

 private:
  static DEVICE bool is_in_row(i32 column) { return u32(column) < u32(Operands::kWidth); }

  template <i32 kAtOnce, i32 kWords, class Census>
  static DEVICE void read(u32 (&words)[kWords], const Census& census, i32 y, i32 first) {
    const u8* start = census.at(y, i64(first) * 4);
#pragma unroll
    for (i32 i = 0; i < kWords; i += kAtOnce) {
      const Words<kAtOnce> some = is_in_row(first + i) ? load<4 * kAtOnce>(start + 4 * i) : Words<kAtOnce>{};
#pragma unroll
      for (i32 j = 0; j < kAtOnce; ++j) words[i + j] = some.word[j];
    }
  }
};
