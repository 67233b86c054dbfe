// Compaction by an integer scan, so that the order never varies. A block takes a tile, and a thread 16 flags of it.
#pragma once

#include "primitive.cuh"

constexpr i32 kFlagsOfThread = 16;

template <class Operands>
struct CompactShared {
  i32 own_totals[Operands::kThreads / kWarpSize];
  i32 earlier_totals[Operands::kThreads / kWarpSize];
};

template <class Operands>
DEVICE i32 first_flag() {
  return (block_index() * Operands::kThreads + thread_index()) * kFlagsOfThread;
}

/// A bit for each of the thread's flags.
template <class Operands>
DEVICE u32 own_flags(const Operands& in) {
  const i32 first = first_flag<Operands>();
  if (first >= in.flags.kColumns) return 0;
  const Vector<kFlagsOfThread> bytes = in.flags.template vector<kFlagsOfThread>(0, first);
  u32 bits = 0;
#pragma unroll
  for (i32 i = 0; i < kFlagsOfThread; ++i)
    bits |= u32((bytes.word[i / 4] >> i % 4 * 8 & 255) != 0 && first + i < in.flags.kColumns) << i;
  return bits;
}

template <class Operands>
DEVICE void count_tiles(const Operands& in) {
  auto& shared = shared_as<CompactShared<Operands>>();
  const Scan scan = scan_in_block<Operands::kThreads>(count_bits(own_flags(in)), shared.own_totals);
  if (thread_index() == 0) in.tile_counts.slot(0, block_index()) = scan.total;
}

template <class Operands>
DEVICE void write_positions(const Operands& in) {
  auto& shared = shared_as<CompactShared<Operands>>();
  u32 bits = own_flags(in);
  i32 earlier = 0;
  for (u32 tile = thread_index(); tile < block_index(); tile += Operands::kThreads)
    earlier += in.tile_counts.get(0, tile);
  const i32 start = scan_in_block<Operands::kThreads>(earlier, shared.earlier_totals).total;
  const Scan scan = scan_in_block<Operands::kThreads>(count_bits(bits), shared.own_totals);
  for (i32 slot = start + scan.before; bits != 0; bits &= bits - 1)
    in.positions.slot(0, slot++) = first_flag<Operands>() + trailing_zeros(bits);
  if (block_index() == block_count() - 1 && thread_index() == 0) in.count.slot(0, 0) = start + scan.total;
}
