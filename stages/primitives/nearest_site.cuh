// The exact Euclidean distance to the nearest site, as far as kReach, on squares that are integers.
//
// Sites are packed down the columns, a band of 32 rows to a word, so that counting zeros gives a pixel's gap: the
// distance to the nearest site in its column. Its square distance is the least gap(c)^2 + (x - c)^2 over the columns c
// of its row. A short reach tries all of those (search_nearby), and a long one halves the row (link_bands and
// search_rows).
#pragma once

#include "primitive.cuh"

constexpr i32 kBandRows = 32;

/// What wide accesses read.
template <class T, i32 kCount>
struct alignas(16) Quads {
  T item[4 * kCount];
};

/// A thread takes four columns of a band.
template <class Operands>
DEVICE void pack_sites(const Operands& in) {
  constexpr u32 kThreadsAcross = (decltype(in.mask)::kColumns + 3) / 4;
  const u32 thread = block_index() * Operands::kThreads + thread_index();
  const i32 band = thread / kThreadsAcross;
  const i32 x = thread % kThreadsAcross * 4;
  if (band >= in.sites.kRows) return;
  u32 eights[4] = {};  // Each byte has eight rows of one column.
#pragma unroll
  for (i32 row = 0; row < kBandRows; ++row) {
    const i32 y = least(band * kBandRows + row, in.mask.kRows - 1);
    eights[row / 8] = eights[row / 8] >> 1 | nonzero_bytes(in.mask.template vector<4>(y, x).word[0]);
  }
  const u32 inside = ~0U >> greatest((band + 1) * kBandRows - in.mask.kRows, 0);
  Vector<16> columns;
#pragma unroll
  for (u32 i = 0; i < 4; ++i) {
    const u32 pair = 0x40 + 0x11 * i;
    const u32 set = permute(permute(eights[0], eights[1], pair), permute(eights[2], eights[3], pair), 0x5410);
    columns.word[i] = (Operands::kSitesAreZero ? ~set : set) & inside;
  }
  store<16>(true, in.sites.at(band, i64(x) * 4), columns);
}

/// What the result holds for a square distance.
template <class Operands, class Square>
DEVICE auto result_for(const Operands& in, Square square) {
  constexpr Square kLimit = Square(Operands::kReach) * Operands::kReach;
  if constexpr (Operands::kGivesSquares) {
    return i32(least(square, kLimit));
  } else {
    // Zero would leave the square root's fast path, and f32 would round a large square before its root is taken.
    const f32 root = square < 1 << 24 ? sqrtf(f32(greatest(square, Square(1)))) : rounded_root(square);
    return square == 0 ? 0 : square < kLimit ? least(root, in.most()) : in.most();
  }
}

/// A word holds two rows of a band, 16 apart, so that a step along the row is a whole word.
template <class Operands>
struct NearbyShared {
  static constexpr i32 kHalo = (Operands::kReach + 2) / 4 * 4;

  alignas(16) u32 square_gaps[kBandRows / 2][Operands::kThreads + 2 * kHalo];
  u32 results[Operands::kReach * Operands::kReach + 1];
};

constexpr u32 kOneInBoth = 0x10001;

/// Calls `give(row, squares)` for each pair of rows.
template <i32 kReach, class Give>
DEVICE void square_gaps_in_column(u32 above, u32 sites, u32 below, Give give) {
  const auto step = [&](u32 gaps, i32 row) { return (gaps + kOneInBoth) & (~sites >> row & kOneInBoth) * 0xFFFF; };
  u32 upward[kBandRows / 2];
  u32 gaps = leading_zeros(above) | leading_zeros(realign(above, sites, 2)) << 16;
#pragma unroll
  for (i32 row = 0; row < kBandRows / 2; ++row) upward[row] = gaps = step(gaps, row);
  gaps = trailing_zeros(realign(sites, below, 2)) | trailing_zeros(below) << 16;
#pragma unroll
  for (i32 row = kBandRows / 2 - 1; row >= 0; --row) {
    gaps = least_of_pairs(step(gaps, row), kReach * kOneInBoth);
    const u32 both = least_of_pairs(gaps, upward[row]);
    const u32 low = both & 0xFFFF;
    give(row, low * low + (both - low) * (both >> 16));
  }
}

/// A block takes kThreads columns of a band, and a thread four columns of two rows at a time.
template <class Operands>
DEVICE void search_nearby(const Operands& in) {
  using Shared = NearbyShared<Operands>;
  constexpr i32 kThreads = Operands::kThreads, kReach = Operands::kReach, kHalo = Shared::kHalo;
  constexpr u32 kBlocksAcross = (decltype(in.mask)::kColumns + kThreads - 1) / kThreads;
  Shared& shared = shared_as<Shared>();
  const i32 band = block_index() / kBlocksAcross;
  const i32 left = block_index() % kBlocksAcross * kThreads;
  for (i32 column = thread_index(); column < kThreads + 2 * kHalo; column += kThreads) {
    const u32 x = left - kHalo + column;
    const auto sites = [&](u32 of) { return of < in.sites.kRows && x < in.sites.kColumns ? in.sites.get(of, x) : 0; };
    square_gaps_in_column<kReach>(sites(band - 1), sites(band), sites(band + 1),
                                  [&](i32 row, u32 squares) { shared.square_gaps[row][column] = squares; });
  }
  for (i32 square = thread_index(); square <= kReach * kReach; square += kThreads) {
    if constexpr (Operands::kGivesSquares) shared.results[square] = square;
    if constexpr (!Operands::kGivesSquares) shared.results[square] = bits_of(result_for(in, square));
  }
  sync_block();

  const i32 first = thread_index() % (kThreads / 4) * 4;
  if (left + first >= in.mask.kColumns) return;
  for (i32 row = thread_index() / (kThreads / 4); row < kBandRows / 2; row += 4) {
    const auto window = *reinterpret_cast<const Quads<u32, 1 + kHalo / 2>*>(&shared.square_gaps[row][first]);
    Vector<16> halves[2];
#pragma unroll
    for (i32 i = 0; i < 4; ++i) {
      u32 best = window.item[kHalo + i];
#pragma unroll
      for (i32 dx = 1; dx < kReach; ++dx) {
        const u32 nearer = least_of_pairs(window.item[kHalo + i - dx], window.item[kHalo + i + dx]);
        best = least_of_pairs(best, nearer + dx * dx * kOneInBoth);
      }
      halves[0].word[i] = shared.results[best & 0xFFFF];
      halves[1].word[i] = shared.results[best >> 16];
    }
#pragma unroll
    for (i32 half = 0; half < 2; ++half) {
      const i32 y = band * kBandRows + half * kBandRows / 2 + row;
      store<16>(y < in.mask.kRows, in.result.at(y, i64(left + first) * 4), halves[half]);
    }
  }
}

/// For each band and column, the gaps of the rows just above and just below it, looking away from it.
/// A thread walks down a column, or up it.
template <class Operands>
DEVICE void link_bands(const Operands& in) {
  const bool goes_up = block_index() % 2 != 0;
  const i32 x = block_index() / 2 * Operands::kThreads + thread_index();
  if (x >= in.sites.kColumns) return;
  constexpr i32 kBands = decltype(in.sites)::kRows, kAtOnce = 16;
  const auto band_at = [&](i32 step) { return goes_up ? kBands - 1 - step : step; };
  i32 gap = Operands::kReach;
  for (i32 first = 0; first < kBands; first += kAtOnce) {
    u32 sites[kAtOnce];  // Loaded together, since the stores might overlap them for all that the compiler knows.
#pragma unroll
    for (i32 i = 0; i < kAtOnce; ++i) sites[i] = in.sites.get(band_at(least(first + i, kBands - 1)), x);
#pragma unroll
    for (i32 i = 0; i < kAtOnce; ++i) {
      if (first + i < kBands) in.outer_gaps.slot(2 * band_at(first + i) + goes_up, x) = gap;
      const i32 inside = goes_up ? trailing_zeros(sites[i]) : leading_zeros(sites[i]);
      gap = sites[i] != 0 ? inside : least(gap + kBandRows, Operands::kReach);
    }
  }
}

template <class Operands>
DEVICE i32 gap_at(const Operands& in, i32 y, i32 x) {
  const i32 band = y / kBandRows, row = y % kBandRows;
  const u32 sites = in.sites.get(band, x);
  const i32 above = in.outer_gaps.get(2 * band, x), below = in.outer_gaps.get(2 * band + 1, x);
  const i32 up = sites << (31 - row) != 0 ? leading_zeros(sites << (31 - row)) : above + row + 1;
  const i32 down = sites >> row != 0 ? trailing_zeros(sites >> row) : below + kBandRows - row;
  return least(least(up, down), Operands::kReach);
}

/// The nearest column never moves left as x moves right. So the columns that are nearest to two pixels bound the search
/// for all between them, and each halving of the row takes one pass over it, whatever the picture.
template <class Square, i32 kWidth>
struct RowSearch {
  static constexpr i32 kSegments = (kWidth + kWarpSize - 1) / kWarpSize;

  /// gap(c)^2 + c^2, so that the square distance from x is `x^2 + heights[c] - 2 x c`.
  alignas(16) Square heights[kSegments * kWarpSize];
  /// The nearest column to each segment's first pixel. The first and the last are only bounds.
  i32 nearest[kSegments + 1];

  /// The warp's lanes share out the columns.
  DEVICE void find_nearest(i32 segment, i32 first, i32 last) {
    const Square slope = Square(-2) * segment * i32(kWarpSize);
    i32 column = first;
    Square best = heights[first] + slope * first;
#pragma unroll 4
    for (i32 c = first + 1 + lane_index(); c <= last; c += kWarpSize) {
      const Square square = heights[c] + slope * c;
      if (square < best) best = square, column = c;
    }
    const Square overall = reduce_in_warp(best, [](Square a, Square b) { return least(a, b); });
    if (lane_index() == trailing_zeros(lanes_where(best == overall))) nearest[segment] = column;
  }

  /// Each lane has a pixel of the segment, and all try the same columns.
  DEVICE Square square_distance(i32 segment, i32 x) const {
    const Square slope = Square(-2) * x;
    Square best = heights[x] + slope * x;
    for (i32 first = nearest[segment] & ~3; first <= nearest[segment + 1]; first += 4) {
      const auto four = *reinterpret_cast<const Quads<Square, 1>*>(&heights[first]);
      const Square near = least(four.item[0], four.item[1] + slope);
      const Square far = least(four.item[2] + 2 * slope, four.item[3] + 3 * slope);
      best = least(best, least(near, far) + slope * first);
    }
    return best + Square(x) * x;
  }
};

/// A block takes a row. One that is too wide for shared memory lies in the block's part of `wide_rows`.
template <class Square, class Operands>
DEVICE void search_rows(const Operands& in) {
  constexpr i32 kWidth = decltype(in.mask)::kColumns, kWarps = Operands::kThreads / kWarpSize;
  using Row = RowSearch<Square, kWidth>;
  Row& row = [&]() -> Row& {
    if constexpr (Operands::kIsWide) return reinterpret_cast<Row&>(in.wide_rows.slot(block_index(), 0));
    if constexpr (!Operands::kIsWide) return shared_as<Row>();
  }();
  const i32 warp = warp_index();
  for (i32 y = block_index(); y < in.mask.kRows; y += block_count()) {
#pragma unroll 6
    for (i32 x = thread_index(); x < Row::kSegments * i32(kWarpSize); x += Operands::kThreads) {
      const Square gap = gap_at(in, y, least(x, kWidth - 1));
      row.heights[x] = gap * gap + Square(x) * x;  // Past the end lie copies of the last column, which never win.
    }
    if (thread_index() == 0) row.nearest[0] = 0, row.nearest[Row::kSegments] = kWidth - 1;
    sync_block();
    for (i32 step = 1 << (31 - leading_zeros(Row::kSegments)); step > 0; step /= 2) {
      for (i32 segment = (2 * warp + 1) * step; segment < Row::kSegments; segment += 2 * kWarps * step)
        row.find_nearest(segment, row.nearest[segment - step], row.nearest[least(segment + step, Row::kSegments)]);
      sync_block();
    }
    for (i32 segment = warp; segment < Row::kSegments; segment += kWarps) {
      const i32 x = segment * kWarpSize + lane_index();
      if (x < kWidth) in.result.slot(y, x) = result_for(in, row.square_distance(segment, x));
    }
    sync_block();
  }
}
