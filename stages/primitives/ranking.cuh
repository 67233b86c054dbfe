// One block hands out candidates from the best on, a sorted batch at a time, so that none is sorted unless it is
// needed.
#pragma once

#include "primitive.cuh"

constexpr i32 kRankingThreads = 1024;
constexpr i32 kBatch = 2 * kRankingThreads;
constexpr i32 kDigitBits = 11;
constexpr i32 kDigits = 1 << kDigitBits;
static_assert(kDigits == 2 * kRankingThreads);

/// Greater for the candidate that goes first: by falling score, and then by position. 0 for NaN.
DEVICE u64 rank_key(f32 score, i32 position) {
  const u32 bits = bits_of(score + 0.0F);
  return score == score ? u64(bits >> 31 != 0 ? ~bits : bits | 1U << 31) << 32 | ~u32(position) : 0;
}

DEVICE i32 position_of(u64 key) { return ~u32(key); }

/// In shared memory. `Keys` is called with a function, and gives that each key that the thread is to look at.
struct Ranking {
  u64 batch[kBatch];

  /// Fills the batch with the greatest keys below `ceiling`, in falling order. It returns how many those are, and
  /// whether they are all. `histogram` is shared memory that it may use meanwhile.
  template <class Keys>
  DEVICE i32 next_batch(const Keys& keys, u64 ceiling, i32 (&histogram)[kDigits], bool& is_last) {
    // After the first batch it is known that one may not be enough, so trying is not worth a pass.
    i32 count = ceiling == ~u64(0) ? gather(keys, 1, ceiling) : kBatch + 1;
    u64 floor = 1;
    if (count > kBatch) count = gather(keys, floor = find_floor(keys, ceiling, histogram), ceiling);
    is_last = floor == 1;
    sort(count);
    return count;
  }

 private:
  /// In any order. It counts those that do not fit too.
  template <class Keys>
  DEVICE i32 gather(const Keys& keys, u64 floor, u64 ceiling) {
    if (thread_index() == 0) count_ = 0;
    batch[thread_index()] = batch[thread_index() + kRankingThreads] = 0;
    sync_block();
    keys([&](u64 key) {
      if (key < floor || key >= ceiling) return;
      if (const i32 slot = fetch_add(&count_, 1); slot < kBatch) batch[slot] = key;
    });
    sync_block();
    const i32 count = count_;
    sync_block();
    return count;
  }

  /// A radix selection of a key from which on enough lie below the ceiling for half a batch, and at most for a whole
  /// one. It is 1 if all fit.
  template <class Keys>
  DEVICE u64 find_floor(const Keys& keys, u64 ceiling, i32 (&histogram)[kDigits]) {
    u64 low = 0;  // The keys from here to `high` are undecided.
    u64 high = ceiling - 1;
    i32 taken = 0;  // Above them.
    for (i32 shift = 64 - kDigitBits;; shift = shift > kDigitBits ? shift - kDigitBits : 0) {
      const i32 upper = kDigits - 1 - 2 * thread_index();  // The thread has this digit and the one below.
      histogram[upper] = histogram[upper - 1] = 0;
      sync_block();
      keys([&](u64 key) {
        if (key != 0 && key >= low && key <= high) fetch_add(&histogram[(key - low) >> shift], 1);
      });
      sync_block();
      const i32 in_upper = histogram[upper];
      const i32 in_both = in_upper + histogram[upper - 1];
      const Scan scan = scan_in_block<kRankingThreads>(in_both, totals_);
      if (taken + scan.total <= kBatch) return 1;
      if (const i32 before = taken + scan.before; before <= kBatch && before + in_both > kBatch) {
        const bool upper_fits = before + in_upper <= kBatch;
        overflowing_digit_ = upper - upper_fits;
        taken_ = before + (upper_fits ? in_upper : 0);
      }
      sync_block();
      taken = taken_;
      low += u64(overflowing_digit_) << shift;
      const u64 last = low + ((u64(1) << shift) - 1);
      if (taken >= kBatch / 2) return last + 1;
      high = last < high ? last : high;
    }
  }

  /// A bitonic network, in which a thread compares one pair at each step. Zeros fill up to a power of two.
  DEVICE void sort(i32 count) {
    constexpr i32 kKeysOfWarp = 2 * kWarpSize;
    const i32 length = count <= kKeysOfWarp ? kKeysOfWarp : 1 << (32 - leading_zeros(count - 1));
    const bool has_keys = 2 * thread_index() < length;
    if (has_keys) merge_in_warp<2, kKeysOfWarp>(0);
    for (i32 run = 2 * kKeysOfWarp; run <= length; run *= 2) {
      for (i32 stride = run / 2; stride >= kKeysOfWarp; stride /= 2) {
        sync_block();
        const i32 first = 2 * thread_index() - (thread_index() & (stride - 1));
        if (!has_keys) continue;
        const u64 a = batch[first], b = batch[first + stride];
        if ((a < b) == ((first & run) == 0)) batch[first] = b, batch[first + stride] = a;
      }
      sync_block();
      if (has_keys) merge_in_warp<kKeysOfWarp, kKeysOfWarp>(run);
    }
    sync_block();
  }

  /// The steps that stay within a warp's keys, in registers. They end runs of these lengths, or else of `longer_run`.
  template <i32 kFirstRun, i32 kLastRun>
  DEVICE void merge_in_warp(i32 longer_run) {
    const i32 first = 2 * thread_index();
    u64 even = batch[first], odd = batch[first + 1];
#pragma unroll
    for (i32 run = kFirstRun; run <= kLastRun; run *= 2) {
      const bool falls = (first & (longer_run != 0 ? longer_run : run)) == 0;
#pragma unroll
      for (i32 lanes = run / 4; lanes > 0; lanes /= 2) {
        const bool wants_greater = falls == ((lane_index() & lanes) == 0);
        const u64 other_even = shuffle_from(lane_index() ^ lanes, even),
                  other_odd = shuffle_from(lane_index() ^ lanes, odd);
        even = (other_even > even) == wants_greater ? other_even : even;
        odd = (other_odd > odd) == wants_greater ? other_odd : odd;
      }
      const u64 was_even = even;
      if ((even < odd) == falls) even = odd, odd = was_even;
    }
    batch[first] = even, batch[first + 1] = odd;
  }

  i32 count_;
  i32 taken_;
  i32 overflowing_digit_;
  i32 totals_[kRankingThreads / kWarpSize];
};
