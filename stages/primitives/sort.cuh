// A stable radix sort of positions by their scores, a byte at a time from the lowest. In a pass, each warp has a
// stretch of the items. It counts their digits in one launch, and moves them in the next. Only the first launch reads
// the whole tensor, and each warp notes the positions above the floor at the start of its own stretch. Later launches
// find the few scores that they need through those positions.
#pragma once

#include "primitive.cuh"

constexpr i32 kRadix = 256;
constexpr i32 kNoDigit = kRadix;

template <class Operands, int kPass>
class SortPass {
 public:
  static constexpr i32 kWarps = Operands::kThreads / kWarpSize;

  DEVICE explicit SortPass(const Operands& in)
      : in_(in), warp_(block_index() * kWarps + warp_index()), count_(kPass == 0 ? kVectors : in.count.get(0, 0)) {
    const u32 steps = (count_ + Operands::kThreads - 1) / Operands::kThreads;
    stretch_ = greatest((steps + block_count() - 1) / block_count(), 1U) * kWarpSize;
    start_ = warp_ * stretch_;
    end_ = least(start_ + stretch_, count_);
  }

  DEVICE u32 warp_in_grid() const { return warp_; }
  /// Few items leave most blocks idle.
  DEVICE u32 busy_blocks() const { return (count_ + stretch_ * kWarps - 1) / (stretch_ * kWarps); }

  /// Notes the warp's positions for the first pass, whose stretches are of vectors, and calls `visit(digit)` for each.
  template <class Visit>
  DEVICE void collect(Visit visit) const {
    constexpr u32 kInFlight = 4;
    const f32 floor = in_.floor();
    i32 total = 0;
    for (u32 first = start_; first < end_; first += kInFlight * kWarpSize) {
      Vector<16> vectors[kInFlight];
#pragma unroll
      for (u32 i = 0; i < kInFlight; ++i) {
        const u32 index = least(first + i * kWarpSize + lane_index(), end_ - 1);
        vectors[i] = in_.scores.template vector<16>(index / kVectorsInRow, index % kVectorsInRow * kVectorLength);
      }
#pragma unroll
      for (u32 i = 0; i < kInFlight; ++i) {
        const u32 index = first + i * kWarpSize + lane_index();
        const i32 column = index % kVectorsInRow * kVectorLength;
        u32 above = 0;
#pragma unroll
        for (i32 k = 0; k < kVectorLength; ++k) above |= u32(score_in(vectors[i], k) > floor) << k;
        above &= index < end_ ? (1U << least(Scores::kColumns - column, kVectorLength)) - 1 : 0;
        if (all_lanes(above == 0)) continue;
        const i32 so_far = scan_in_warp(count_bits(above));
        for (u32 slot = start_ * kVectorLength + total + so_far - count_bits(above); above != 0; above &= above - 1) {
          const i32 k = trailing_zeros(above);
          written_by<-1>().slot(0, slot++) = index / kVectorsInRow * Scores::kColumns + column + k;
          visit(digit_of(score_in(vectors[i], k)));
        }
        total += shuffle_from(kWarpSize - 1, so_far);
      }
    }
    if (lane_index() == 0) in_.collected.slot(0, warp_) = total;
  }

  /// Calls `visit(position, digit)` in every lane, for 32 of the warp's items at a time.
  template <class Visit>
  DEVICE void for_each(Visit visit) const {
    constexpr u32 kInFlight = 4;
    const u32 start = kPass == 0 ? start_ * kVectorLength : start_;
    const u32 end = kPass == 0 ? start + in_.collected.get(0, warp_) : end_;
    for (u32 first = start; first < end; first += kInFlight * kWarpSize) {
      u32 positions[kInFlight];
      i32 digits[kInFlight];
#pragma unroll
      for (u32 i = 0; i < kInFlight; ++i) {
        const u32 item = first + i * kWarpSize + lane_index();
        positions[i] = written_by<kPass - 1>().get(0, least(item, end - 1));
        const i32 digit = digit_of(in_.scores(positions[i] / Scores::kColumns, positions[i] % Scores::kColumns));
        digits[i] = least(digit + (item < end ? 0 : kNoDigit), kNoDigit);  // With a branch, each load would wait.
      }
#pragma unroll
      for (u32 i = 0; i < kInFlight; ++i) visit(positions[i], digits[i]);
    }
  }

  /// The passes take turns with two buffers, so that the last one writes the result.
  template <int kWriter = kPass>
  DEVICE const auto& written_by() const {
    return (i32(sizeof(Score)) - kWriter) % 2 == 0 ? in_.spare : in_.positions;
  }

 private:
  using Scores = decltype(Operands::scores);
  using Score = typename Scores::Element;
  static constexpr i32 kVectorLength = 16 / sizeof(Score);
  static constexpr u32 kVectorsInRow = (Scores::kColumns + kVectorLength - 1) / kVectorLength;
  static constexpr u32 kVectors = kVectorsInRow * Scores::kRows;

  /// By selects, since an index that varies would put the vector in memory.
  static DEVICE Score score_in(const Vector<16>& vector, i32 index) {
    const i32 byte = index * sizeof(Score);
    const u32 low = (byte & 4) == 0 ? vector.word[0] : vector.word[1];
    const u32 high = (byte & 4) == 0 ? vector.word[2] : vector.word[3];
    const u32 word = byte < 8 ? low : high;
    if constexpr (sizeof(Score) == 1) return Score(word >> byte % 4 * 8);
    if constexpr (sizeof(Score) == 4) return from_bits(word);
  }

  /// Inverted, since the greatest score comes first. Positive floats are ordered as their bits.
  static DEVICE i32 digit_of(f32 score) { return ~bits_of(score) >> 8 * kPass & 255; }
  static DEVICE i32 digit_of(u8 score) { return 255 - score; }

  const Operands& in_;
  u32 warp_;
  u32 count_;
  u32 stretch_;
  u32 start_;
  u32 end_;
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
  const auto count = [&](i32 digit) {
    if (digit != kNoDigit) fetch_add(own + digit, 1);
  };
  if constexpr (kPass == 0) pass.collect(count);
  if constexpr (kPass > 0) pass.for_each([&](u32, i32 digit) { count(digit); });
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
    next_slot[digit] = in.before_warp.get(pass.warp_in_grid(), digit);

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
