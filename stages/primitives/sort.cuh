// A stable radix sort of positions by their scores, a byte at a time from the lowest. The first pass reads the whole
// tensor and drops what is not above the floor; the others find the few scores that they need through the positions.
// In a pass each warp has a stretch of the items. It counts their digits in one launch, and moves them in the next.
#pragma once

#include "primitive.cuh"

constexpr i32 kRadix = 256;
constexpr i32 kNoDigit = kRadix;

template <class Operands, int kPass>
class SortPass {
 public:
  static constexpr i32 kWarps = Operands::kThreads / kWarpSize;

  DEVICE explicit SortPass(const Operands& in)
      : in_(in), count_(kPass == 0 ? in.scores.kRows * in.scores.kColumns : in.count.get(0, 0)) {
    const u32 steps = (count_ + Operands::kThreads - 1) / Operands::kThreads;
    stretch_ = greatest((steps + block_count() - 1) / block_count(), 1U) * kWarpSize;
  }

  /// Few items leave most blocks idle.
  DEVICE u32 busy_blocks() const { return (count_ + stretch_ * kWarps - 1) / (stretch_ * kWarps); }

  /// Calls `visit(position, digit)` in every lane, for 32 of the warp's items at a time.
  template <class Visit>
  DEVICE void for_each(Visit visit) const {
    constexpr u32 kInFlight = 8;
    const u32 start = (block_index() * kWarps + warp_index()) * stretch_;
    const u32 end = least(start + stretch_, count_);
    for (u32 first = start; first < end; first += kInFlight * kWarpSize) {
      u32 positions[kInFlight];
      typename decltype(in_.scores)::Element scores[kInFlight];
#pragma unroll
      for (u32 i = 0; i < kInFlight; ++i) {
        const u32 item = least(first + i * kWarpSize + lane_index(), end - 1);
        positions[i] = kPass == 0 ? item : written_by<kPass - 1>().get(0, item);
      }
#pragma unroll
      for (u32 i = 0; i < kInFlight; ++i)
        scores[i] = in_.scores(positions[i] / in_.scores.kColumns, positions[i] % in_.scores.kColumns);
#pragma unroll
      for (u32 i = 0; i < kInFlight; ++i) {
        if (first + i * kWarpSize >= end) break;
        const bool counts = first + i * kWarpSize + lane_index() < end && scores[i] > in_.floor();
        visit(positions[i], counts ? digit_of(scores[i]) : kNoDigit);
      }
    }
  }

  /// The passes take turns with two buffers, so that the last one writes the result.
  template <int kWriter = kPass>
  DEVICE const auto& written_by() const {
    if constexpr ((i32(sizeof(in_.scores(0, 0))) - kWriter) % 2 == 0 && kWriter >= 0) {
      return in_.spare;
    } else {
      return in_.positions;
    }
  }

 private:
  /// Inverted, since the greatest score comes first. Positive floats are ordered as their bits.
  static DEVICE i32 digit_of(f32 score) { return ~bits_of(score) >> 8 * kPass & 255; }
  static DEVICE i32 digit_of(u8 score) { return 255 - score; }

  const Operands& in_;
  u32 count_;
  u32 stretch_;
};

template <class Operands>
struct SortShared {
  i32 of_warp[Operands::kThreads / kWarpSize][kRadix];
  i32 in_all_blocks[kRadix];
  i32 in_earlier_blocks[kRadix];
  i32 totals[Operands::kThreads / kWarpSize];
};

/// Leaves how often each digit occurs in the block, and before each of its warps.
template <int kPass, class Operands>
DEVICE void count_digits(const Operands& in) {
  const SortPass<Operands, kPass> pass(in);
  if (block_index() >= pass.busy_blocks()) return;
  auto& of_warp = shared_as<SortShared<Operands>>().of_warp;
  i32* own = of_warp[warp_index()];
  for (i32 digit = lane_index(); digit < kRadix; digit += kWarpSize) own[digit] = 0;
  sync_warp();
  pass.for_each([&](u32, i32 digit) {
    if (digit != kNoDigit) fetch_add(own + digit, 1);
  });
  sync_block();
  const i32 digit = thread_index();
  if (digit >= kRadix) return;
  i32 sum = 0;
#pragma unroll
  for (i32 warp = 0; warp < pass.kWarps; ++warp) {
    in.before_warp.slot(block_index() * pass.kWarps + warp, digit) = sum;
    sum += of_warp[warp][digit];
  }
  in.in_block.slot(block_index(), digit) = sum;
}

template <int kPass, class Operands>
DEVICE void move_items(const Operands& in) {
  const SortPass<Operands, kPass> pass(in);
  if (block_index() >= pass.busy_blocks()) return;
  auto& shared = shared_as<SortShared<Operands>>();
  i32* next_slot = shared.of_warp[warp_index()];
#pragma unroll
  for (i32 digit = lane_index(); digit < kRadix; digit += kWarpSize)
    next_slot[digit] = in.before_warp.get(block_index() * pass.kWarps + warp_index(), digit);

  const i32 own_digit = thread_index() % kRadix;
  const bool leads = thread_index() < kRadix;
  if (leads) shared.in_all_blocks[own_digit] = shared.in_earlier_blocks[own_digit] = 0;
  i32 in_all = 0, in_earlier = 0;
#pragma unroll 8
  for (u32 block = thread_index() / kRadix; block < pass.busy_blocks(); block += Operands::kThreads / kRadix) {
    const i32 count = in.in_block.get(block, own_digit);
    in_all += count;
    in_earlier += block < block_index() ? count : 0;
  }
  sync_block();
  fetch_add(shared.in_all_blocks + own_digit, in_all);
  fetch_add(shared.in_earlier_blocks + own_digit, in_earlier);
  sync_block();
  const Scan digits = scan_in_block<Operands::kThreads>(leads ? shared.in_all_blocks[own_digit] : 0, shared.totals);
  if (leads) shared.in_earlier_blocks[own_digit] += digits.before;
  if (kPass == 0 && block_index() == 0 && thread_index() == 0) in.count.slot(0, 0) = digits.total;
  sync_block();

  pass.for_each([&](u32 position, i32 digit) {
    if (all_lanes(digit == kNoDigit)) return;
    const u32 peers = lanes_with_same(digit);
    const i32 earlier_peers = count_bits(peers & lanes_before());
    if (digit != kNoDigit)
      pass.written_by().slot(0, shared.in_earlier_blocks[digit] + next_slot[digit] + earlier_peers) = position;
    sync_warp();
    if (digit != kNoDigit && earlier_peers == 0) next_slot[digit] += count_bits(peers);
    sync_warp();
  });
}
