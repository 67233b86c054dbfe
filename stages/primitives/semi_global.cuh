// Semi-global matching, as semi_global.hpp defines it, with a warp to a path.
//
// `walk_paths` runs all paths at once. Those that cross rows leave what they carried to each pixel in a volume of
// bytes. Those along a row leave it only at every 32nd pixel, and from these checkpoints `choose_winners` walks each
// segment again, on its own. So a row's paths take no volume, and the sums never leave shared memory.
#pragma once

#include "path_step.cuh"

constexpr i32 kSegment = kWarpSize;
/// Above any sum, and within the range of least_of_pairs.
constexpr u32 kNever = 0x3FFF;

DEVICE u32 lesser_half(u32 pair) { return least_of_pairs(pair, permute(pair, 0, 0x1032)) & 0xFFFF; }

template <class Operands>
constexpr i32 kSegments = (Operands::kWidth + kSegment - 1) / kSegment;
template <class Operands>
constexpr i32 kRunsOfRow = (Operands::kWidth + kRun - 1) / kRun;

/// The lane's bytes of a pixel. The next pixel's lie kDisparities further on.
template <class Operands>
DEVICE u8* in_volume(const Operands& in, i32 volume, i32 y, i32 x) {
  return in.volumes.at(volume * in.kHeight + y, i64(x) * in.kDisparities + lane_index() * CellsOf<Operands>::kBytes);
}

template <class Operands>
DEVICE u8* in_checkpoint(const Operands& in, bool is_leftwards, i32 y, i32 segment) {
  return in.checkpoints.at(2 * y + is_leftwards, segment * in.kDisparities + lane_index() * CellsOf<Operands>::kBytes);
}

/// Calls `visit(read(step), step)` for each step in turn, and reads a batch ahead: there are too few paths for other
/// warps to fill the wait for a load.
template <class Read, class Visit>
DEVICE void read_ahead(i32 steps, Read read, Visit visit) {
  constexpr i32 kBatch = 4;
  decltype(read(0)) batch[kBatch], next[kBatch];
#pragma unroll
  for (i32 i = 0; i < kBatch; ++i) next[i] = read(least(i, steps - 1));
#pragma unroll 1
  for (i32 first = 0; first < steps; first += kBatch) {
#pragma unroll
    for (i32 i = 0; i < kBatch; ++i) {
      batch[i] = next[i];
      next[i] = read(least(first + kBatch + i, steps - 1));
    }
    sync_warp();  // Without it, the compiler moves the loads down to just before their use.
#pragma unroll
    for (i32 i = 0; i < kBatch; ++i) {
      if (first + i < steps) visit(batch[i], first + i);
    }
  }
}

/// The paths `x = first + pixel + slope * y` of a run's pixels: down for an even volume, and up for an odd one.
template <bool kIsDiagonal, class Operands>
DEVICE void walk_across_rows(const Operands& in, i32 volume, i32 first, i32 slope) {
  using Pixels = Run<Operands, !kIsDiagonal>;
  const i32 top = !kIsDiagonal ? 0 : greatest(0, slope > 0 ? 1 - kRun - first : first - in.kWidth + 1);
  const i32 end = !kIsDiagonal ? in.kHeight : least(i32(in.kHeight), slope > 0 ? in.kWidth - first : first + kRun);
  const auto row_at = [&](i32 step) { return volume % 2 == 0 ? top + step : end - 1 - step; };
  CellsOf<Operands> carried[kRun] = {};
  read_ahead(
      end - top, [&](i32 step) { return Pixels(in, row_at(step), first + slope * row_at(step)); },
      [&](const Pixels& run, i32 step) {
        u8* bytes = in_volume(in, volume, row_at(step), run.x);
#pragma unroll
        for (i32 pixel = 0; pixel < kRun; ++pixel) {
          carried[pixel].store_bytes(run.has(pixel), bytes + pixel * in.kDisparities);
          carried[pixel] = carry(in, carried[pixel] + run.costs(pixel));
        }
      });
}

template <bool kIsLeftwards, class Operands>
DEVICE void walk_row(const Operands& in, i32 y) {
  constexpr i32 kRuns = kRunsOfRow<Operands>;
  CellsOf<Operands> carried = {};
  read_ahead(
      kRuns, [&](i32 step) { return Run<Operands>(in, y, (kIsLeftwards ? kRuns - 1 - step : step) * kRun); },
      [&](const Run<Operands>& run, i32 step) {
        const bool enters_segment = step == 0 || (kIsLeftwards ? run.x + kRun : run.x) % kSegment == 0;
        if (enters_segment) carried.store_bytes(true, in_checkpoint(in, kIsLeftwards, y, run.x / kSegment));
#pragma unroll
        for (i32 i = 0; i < kRun; ++i) carried = carry(in, carried + run.costs(kIsLeftwards ? kRun - 1 - i : i));
      });
}

template <class Operands>
DEVICE void walk_paths(const Operands& in) {
  constexpr i32 kColumns = kRunsOfRow<Operands>;
  constexpr i32 kDiagonals = (Operands::kWidth + Operands::kHeight - 1 + kRun - 1) / kRun;
  i32 walk = block_index() * in.kWarps + warp_index();
  if constexpr (Operands::kPaths == 8) {
    if (walk < 4 * kDiagonals) {
      const i32 slope = walk < 2 * kDiagonals ? 1 : -1;
      const i32 first = walk % kDiagonals * kRun + (slope > 0 ? 1 - in.kHeight : 0);
      return walk_across_rows<true>(in, 2 + walk / kDiagonals, first, slope);
    }
    walk -= 4 * kDiagonals;
  }
  if (walk < 2 * kColumns) return walk_across_rows<false>(in, walk / kColumns, walk % kColumns * kRun, 0);
  walk -= 2 * kColumns;
  if (walk < in.kHeight) return walk_row<false>(in, walk);
  if (walk < 2 * in.kHeight) return walk_row<true>(in, walk - in.kHeight);
}

/// A segment's sums. The padding lets each lane read vectors of a pixel of its own, with no bank conflicts.
template <class Operands>
struct Sums {
  static constexpr i32 kVector = 8;
  static constexpr i32 kPitch = 2 * (Operands::kDisparities + kVector);
  static constexpr i32 kLaneBytes = sizeof(CellsOf<Operands>);

  u8* bytes = shared_memory<kSegment * kPitch>();

  DEVICE u8* at(i32 pixel, i32 d) const { return bytes + pixel * kPitch + 2 * d; }
  DEVICE u32 get(i32 pixel, i32 d) const { return read_shared<2>(at(pixel, d)).word[0]; }
  DEVICE void bar(i32 pixel, i32 d) const { *in_shared_memory<u16>(at(pixel, d)) = kNever; }

  DEVICE void put_cells(i32 pixel, const CellsOf<Operands>& cells) const {
    write_shared<kLaneBytes>(at(pixel, 0) + lane_index() * kLaneBytes, cells.pair);
  }
  DEVICE CellsOf<Operands> cells(i32 pixel) const {
    const Vector<kLaneBytes> words = read_shared<kLaneBytes>(at(pixel, 0) + lane_index() * kLaneBytes);
    CellsOf<Operands> cells;
#pragma unroll
    for (i32 i = 0; i < cells.kPairs; ++i) cells.pair[i] = words.word[i];
    return cells;
  }

  /// A pixel's least sum, times 256, and the first disparity of the first vector that has it.
  DEVICE u32 least_vector(i32 pixel) const {
    u32 key = ~0U;
#pragma unroll
    for (i32 d = 0; d < Operands::kDisparities; d += kVector) {
      const Words<4> four = read_shared<16>(at(pixel, d));
      const u32 pair =
          least_of_pairs(least_of_pairs(four.word[0], four.word[1]), least_of_pairs(four.word[2], four.word[3]));
      key = least(key, lesser_half(pair) * 256 + d);
    }
    return key;
  }
};

/// Walks the segment that starts at `x` both ways, and adds the volumes.
template <class Operands>
DEVICE void add_paths(const Operands& in, const Sums<Operands>& sums, i32 y, i32 x) {
  using Own = CellsOf<Operands>;
  constexpr i32 kVolumes = Operands::kPaths - 2;
  const i32 pixels = Operands::kWidth % kSegment == 0 ? kSegment : least(kSegment, in.kWidth - x);
  Own rightwards = Own::from_bytes(load<Own::kBytes>(in_checkpoint(in, false, y, x / kSegment)));
  Own leftwards = Own::from_bytes(load<Own::kBytes>(in_checkpoint(in, true, y, x / kSegment)));

  // It leaves two bytes in the place of each sum: the cost, and what it carried.
#pragma unroll 2
  for (i32 first = 0; first < pixels; first += kRun) {
    const Run<Operands> run(in, y, x + first);
#pragma unroll
    for (i32 i = 0; i < kRun; ++i) {
      const Own costs = run.costs(i);
      sums.put_cells(first + i, costs * 256 + rightwards);
      rightwards = carry(in, rightwards + costs);
    }
  }

#pragma unroll 2
  for (i32 first = (pixels - 1) / kRun * kRun; first >= 0; first -= kRun) {
    Vector<Own::kBytes> across[kVolumes][kRun];
#pragma unroll
    for (i32 volume = 0; volume < kVolumes; ++volume) {
      const u8* bytes = in_volume(in, volume, y, x + first);
#pragma unroll
      for (i32 i = 0; i < kRun; ++i) {
        const bool is_inside = Operands::kWidth % kRun == 0 || first + i < pixels;
        across[volume][i] = load<Own::kBytes>(bytes + (is_inside ? i * in.kDisparities : 0));
      }
    }
#pragma unroll
    for (i32 i = kRun - 1; i >= 0; --i) {
      const Own left_behind = sums.cells(first + i);
      const Own costs = left_behind.byte(1);
      Own sum = costs * Operands::kPaths + left_behind.byte(0) + leftwards;
#pragma unroll
      for (i32 volume = 0; volume < kVolumes; ++volume) sum = sum + Own::from_bytes(across[volume][i]);
      sums.put_cells(first + i, sum);
      leftwards = carry(in, leftwards + costs);
    }
  }

  for (i32 pixel = pixels; pixel < kSegment; ++pixel) {
    Own never;
    for (u32& pair : never.pair) pair = kNever * kBothHalves;
    sums.put_cells(pixel, never);
  }
}

/// A lane takes a right pixel that the segment may see, and bids the least sum along that pixel's diagonal.
template <class Operands>
DEVICE void bid_for_right_pixels(const Operands& in, const Sums<Operands>& sums, i32 y, i32 x) {
#pragma unroll
  for (i32 round = -kSegment; round < Operands::kDisparities; round += kSegment) {
    const i32 first_d = round + 1 + lane_index();  // At which the segment's first pixel sees it.
    u32 key = ~0U;
#pragma unroll
    for (i32 pixel = 0; pixel < kSegment; ++pixel) {
      const i32 d = first_d + pixel;
      if (d >= 0 && d < in.kDisparities) key = least(key, sums.get(pixel, d) * 256 + pixel);
    }
    if (first_d < in.kDisparities && u32(x - first_d) < u32(in.kWidth))
      atomic_max(&in.bids.template slot<u32>(y, x - first_d), in.kTopBid - (key + first_d));
  }
}

/// Of the lane's own pixel, whose sums it spoils.
template <class Operands>
DEVICE f32 disparity_of(const Operands& in, const Sums<Operands>& sums, i32 pixel) {
  const u32 key = sums.least_vector(pixel);
  const i32 least_sum = key / 256;
  i32 winner = key % 256;
  while (sums.get(pixel, winner) != least_sum) ++winner;

  const i32 lower = greatest(winner - 1, 0);
  const i32 higher = least(winner + 1, in.kDisparities - 1);
  const i32 below = sums.get(pixel, lower);
  const i32 above = sums.get(pixel, higher);
  // Where two lines of opposite slope through the three sums meet.
  const f32 fraction =
      higher - lower == 2 ? divide(f32(below - above), f32(2 * (greatest(below, above) - least_sum))) : 0;

  sums.bar(pixel, lower);
  sums.bar(pixel, winner);
  sums.bar(pixel, higher);
  const u32 rival = sums.least_vector(pixel) / 256;
  return f32(least_sum) > in.uniqueness() * f32(rival) ? -1 : f32(winner) + fraction;
}

/// A block is one warp, which takes a segment.
template <class Operands>
DEVICE void choose_winners(const Operands& in) {
  const i32 y = block_index() / kSegments<Operands>;
  const i32 x = block_index() % kSegments<Operands> * kSegment;
  const Sums<Operands> sums;
  add_paths(in, sums, y, x);
  sync_warp();
  bid_for_right_pixels(in, sums, y, x);
  sync_warp();
  if (x + lane_index() < in.kWidth) in.disparity.slot(y, x + lane_index()) = disparity_of(in, sums, lane_index());
}
