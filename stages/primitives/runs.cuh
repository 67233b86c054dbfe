// A mask as a bit for each pixel, in words of 32. A run is a stretch of set bits within one word, and stands for its
// pixels in the search for connected components. Its number is `16 * word + the runs before it in that word`, which
// follows raster order.
//
// A tensor with an element for each run is [16, words]. Few words have many runs, so this keeps what is used together.
#pragma once

#include "primitive.cuh"

constexpr i32 kWordBits = 32;
constexpr i32 kRunsOfWord = 16;
constexpr i32 kTileWords = 8;
constexpr i32 kTileRows = 32;
constexpr i32 kTileThreads = kTileWords * kTileRows;

DEVICE u32 starts_of_runs(u32 bits) { return bits & ~(bits << 1); }
DEVICE u32 lowest_run_of(u32 bits) { return bits & ~(bits + (bits & -bits)); }

struct Word {
  u32 bits = 0;
  i32 first_run = 0;

  /// The last that starts in these bits, which are the lowest.
  DEVICE i32 last_run_in(u32 mask) const { return first_run + count_bits(starts_of_runs(bits) & mask) - 1; }

  /// Calls `visit(run, its bits)` for each.
  template <class Visit>
  DEVICE void for_each_run(Visit visit) const {
    i32 run = first_run;
    for (u32 rest = bits; rest != 0; rest ^= lowest_run_of(rest)) visit(run++, lowest_run_of(rest));
  }
};

/// Calls `visit(run)` for some runs of a word, of which `chosen` has a bit for each.
template <class Visit>
DEVICE void for_each_chosen(i32 word, u32 chosen, Visit visit) {
  for (; chosen != 0; chosen &= chosen - 1) visit(kRunsOfWord * word + trailing_zeros(chosen));
}

DEVICE u32 bit_of_run(u32 run) { return 1U << run % kRunsOfWord; }

template <class Tensor>
DEVICE i32 of_run(const Tensor& tensor, u32 run) {
  return tensor(run % kRunsOfWord, run / kRunsOfWord);
}

template <class Tensor>
DEVICE i32& slot_of_run(const Tensor& tensor, u32 run) {
  return tensor.slot(run % kRunsOfWord, run / kRunsOfWord);
}

/// A run's parent's parent is its root, once the components have been weighed.
template <class Operands>
DEVICE i32 label_of(const Operands& in, i32 run) {
  return of_run(in.labels, of_run(in.parents, of_run(in.parents, run)));
}

/// Calls `visit(run, its bits, look_up(run))` for each. A look-up takes loads in turn, so several runs wait together.
template <class LookUp, class Visit>
DEVICE void look_up_runs(Word word, LookUp look_up, Visit visit) {
  constexpr i32 kAtOnce = 4;
  u32 rest = word.bits;
  for (i32 first = word.first_run; rest != 0; first += kAtOnce) {
    i32 found[kAtOnce];
#pragma unroll
    for (i32 i = 0; i < kAtOnce; ++i) found[i] = look_up(least(first + i, word.last_run_in(~0U)));
#pragma unroll
    for (i32 i = 0; i < kAtOnce; ++i) {
      if (rest != 0) visit(first + i, lowest_run_of(rest), found[i]);
      rest ^= lowest_run_of(rest);
    }
  }
}

/// A word's row, and its column counted in words. Operands::kWords of them make a row.
template <class Operands>
struct WordPlace {
  i32 y;
  i32 x;

  static DEVICE WordPlace of_tile(u32 tile, i32 tile_rows = kTileRows) {
    constexpr u32 kTilesAcross = (Operands::kWords + kTileWords - 1) / kTileWords;
    return {i32(tile / kTilesAcross) * tile_rows, i32(tile % kTilesAcross) * kTileWords};
  }
  /// Where a block takes a tile, and a thread one word of it.
  static DEVICE WordPlace of_thread(u32 thread = thread_index()) {
    return of_tile(block_index()).moved(thread / kTileWords, thread % kTileWords);
  }

  DEVICE WordPlace moved(i32 dy, i32 dx) const { return {y + dy, x + dx}; }
  DEVICE bool is_inside() const { return u32(y) < Operands::kHeight && u32(x) < Operands::kWords; }
  DEVICE i32 index() const { return y * Operands::kWords + x; }
  DEVICE Word word(const Operands& in) const {
    return is_inside() ? Word{in.bits(0, index()), kRunsOfWord * index()} : Word{};
  }
};
