// Greedy suppression of sorted pixels, by one block. A kept point sets the bits of all pixels near to it, so a
// candidate costs one load however many have been kept. Those that are still free form a batch, which is settled among
// itself.
#pragma once

#include "primitive.cuh"

// After the header that defines DEVICE.
#include "spacing.cuh"

using spacing::Spacing;
using spacing::Span;
using spacing::Spot;

template <class Operands>
class Spreader {
 public:
  DEVICE explicit Spreader(const Operands& in)
      : in_(in),
        spacing_{Operands::kWidth,  Operands::kHeight, Operands::kCellsX,
                 Operands::kCellsY, Operands::kReach,  in.squared_distance()},
        shared_(shared_as<Shared>()) {}

  DEVICE void run() {
    if constexpr (Operands::kClears) {
      for (i32 word = 4 * thread_index(); word < in_.taken.kColumns; word += 4 * kThreads)
        in_.taken.template slot<Aligned<16>>(0, word) = {};
      sync_block();
    }
    if constexpr (Operands::kHasSeeds) keep_seeds();
    if (thread_index() == 0) in_.seeds_kept.slot(0, 0) = kept_;
    for (const i32 candidates = in_.candidate_count(); next_ < candidates && kept_ < kMost;) {
      const i32 count = gather_batch(candidates);
      if (count == 0) continue;
      find_rivals(count);
      if (warp_index() == 0) settle(count);
      sync_block();
      const i32 winners = shared_.winner_count;
      kept_ += winners;
      if (kept_ < kMost) take_around_winners(winners);
    }
    if (thread_index() == 0) in_.count.slot(0, 0) = least(kept_, kMost);
  }

 private:
  static constexpr i32 kThreads = 1024;
  static constexpr i32 kWarps = kThreads / kWarpSize;
  static constexpr i32 kWords = 7;  ///< So that there is a warp for each pair of words.
  static constexpr i32 kBatch = kWords * kWarpSize;
  static constexpr i32 kMost = decltype(Operands::sources)::kColumns;
  static constexpr bool kHasGrid = Operands::kShare < kMost;

  struct Shared {
    alignas(8) Spot spots[kBatch];
    alignas(8) Spot winners[kThreads];
    i32 positions[kBatch];
    i32 cells[kBatch];
    i32 room[kBatch];  ///< In its cell.
    // For each candidate, a bit for each earlier one of the batch that is too near, or in the same cell.
    u32 rivals[kWords][kBatch];
    u32 mates[kWords][kBatch];
    i32 totals[kWarps];
    i32 winner_count;
    i32 first_left_out;
  };

  DEVICE void keep_seeds() {
    for (i32 first = 0; first < in_.seed_count(); first += kThreads) {
      const i32 row = first + thread_index();
      const bool is_found = row < in_.seed_count() && in_.seeds(row, 2) != 0;
      const Spot spot = is_found ? Spot{in_.seeds(row, 0), in_.seeds(row, 1)} : Spot{};
      const Scan scan = scan_in_block<kThreads>(is_found, shared_.totals);
      if (is_found) keep(scan.before, row, spot);
      sync_block();
      kept_ += scan.total;
      if (kept_ < kMost) take_around_winners(scan.total);
    }
  }

  DEVICE void keep(i32 winner, i32 source, Spot spot) {
    if (kept_ + winner >= kMost) return;
    in_.sources.slot(0, kept_ + winner) = source;
    shared_.winners[winner] = spot;
    if constexpr (kHasGrid) fetch_add(&in_.taken.slot(0, spacing_.count_of_cell(spot)), 1U);
  }

  /// A warp to a point, and a lane to a row.
  DEVICE void take_around_winners(i32 count) {
    for (i32 winner = warp_index(); winner < count && Operands::kReach > 0; winner += kWarps) {
      const Spot spot = shared_.winners[winner];
      const Span rows = spacing_.rows_near(spot);
      for (i32 y = rows.first + lane_index(); y <= rows.last; y += kWarpSize)
        spacing_.take_row(spot, y, [&](i32 word, u32 bits) { fetch_or(&in_.taken.slot(0, word), bits); });
    }
    sync_block();
  }

  /// Looks at the next candidates, four to a thread, and puts the first free ones into the batch.
  DEVICE i32 gather_batch(i32 candidates) {
    // While most are free, a long look would be wasted.
    const i32 start = next_ & ~3, end = start + least(candidates - start, was_full_ ? kThreads : 4 * kThreads);
    const i32 first = start + 4 * thread_index();
    const Vector<16> positions = first < end ? in_.candidates.template vector<16>(0, first) : Vector<16>{};
    i32 room[4];
    i32 free = 0;
#pragma unroll
    for (i32 i = 0; i < 4; ++i) {
      const bool is_due = first + i >= next_ && first + i < end;
      const u32 position = is_due ? positions.word[i] : 0;
      const i32 x = position % Operands::kWidth, y = position / Operands::kWidth;
      const bool is_taken = Operands::kReach > 0 && (in_.taken.get(0, spacing_.word_of(x, y)) >> (x & 31) & 1) != 0;
      const i32 left = kHasGrid ? Operands::kShare - in_.taken.get(0, spacing_.count_of_cell(x, y)) : 1;
      room[i] = is_due && !is_taken ? left : 0;
      free += room[i] > 0;
    }
    next_ = end;
    was_full_ = false;
    if (count_in_block(free > 0) == 0) return 0;

    const Scan scan = scan_in_block<kThreads>(free, shared_.totals);
    i32 slot = scan.before;
#pragma unroll
    for (i32 i = 0; i < 4; ++i) {
      if (room[i] <= 0) continue;
      if (slot == kBatch) shared_.first_left_out = first + i;
      if (slot < kBatch) {
        const i32 x = positions.word[i] % Operands::kWidth, y = positions.word[i] / Operands::kWidth;
        shared_.positions[slot] = positions.word[i];
        shared_.spots[slot] = {f32(x), f32(y)};
        shared_.cells[slot] = spacing_.count_of_cell(x, y);
        shared_.room[slot] = room[i];
      }
      ++slot;
    }
    sync_block();
    was_full_ = scan.total > kBatch;
    if (was_full_) next_ = shared_.first_left_out;
    return least(scan.total, kBatch);
  }

  /// What it finds for slots beyond `count` is never used.
  DEVICE void find_rivals(i32 count) {
    i32 word = 0, earlier = warp_index();
    for (; earlier > word; ++word) earlier -= word + 1;
    if (word * i32(kWarpSize) < count) {
      const i32 own = word * kWarpSize + lane_index();
      const Spot spot = shared_.spots[own];
      const i32 cell = shared_.cells[own];
      u32 rivals = 0, mates = 0;
#pragma unroll
      for (i32 bit = 0; bit < i32(kWarpSize); ++bit) {
        const i32 other = earlier * kWarpSize + bit;
        if (Operands::kReach > 0 && spacing_.are_near(spot, shared_.spots[other])) rivals |= 1U << bit;
        if (kHasGrid && cell == shared_.cells[other]) mates |= 1U << bit;
      }
      const u32 before = earlier == word ? lanes_before() : ~0U;
      shared_.rivals[earlier][own] = rivals & before;
      if constexpr (kHasGrid) shared_.mates[earlier][own] = mates & before;
    }
    sync_block();
  }

  /// One warp decides 32 candidates at a time.
  DEVICE void settle(i32 count) {
    u32 winners[kWords];
    i32 total = 0;
#pragma unroll
    for (i32 word = 0; word < kWords; ++word) {
      if (word * i32(kWarpSize) >= count) break;
      const i32 own = word * kWarpSize + lane_index();
      const auto mates_in = [&](i32 other) { return kHasGrid ? shared_.mates[other][own] : 0; };
      i32 room = own < count ? shared_.room[own] : 0;
#pragma unroll
      for (i32 earlier = 0; earlier < word; ++earlier) {
        room -= count_bits(mates_in(earlier) & winners[earlier]);
        if ((shared_.rivals[earlier][own] & winners[earlier]) != 0) room = 0;
      }
      // A lane depends only on those before it, so each round makes at least one more right, and then it stays.
      const u32 rivals = shared_.rivals[word][own], mates = mates_in(word);
      u32 guess = lanes_where(room > 0);
      while (guess != (winners[word] = lanes_where((rivals & guess) == 0 && count_bits(mates & guess) < room)))
        guess = winners[word];
      if ((guess >> lane_index() & 1) != 0)
        keep(total + count_bits(guess & lanes_before()), shared_.positions[own], shared_.spots[own]);
      total += count_bits(guess);
    }
    if (lane_index() == 0) shared_.winner_count = total;
  }

  const Operands& in_;
  const Spacing spacing_;
  Shared& shared_;
  i32 kept_ = 0;
  i32 next_ = 0;  ///< The first candidate that has not been judged.
  bool was_full_ = true;
};

template <class Operands>
DEVICE void spread_points(const Operands& in) {
  Spreader<Operands>(in).run();
}
