// A block follows one point. The steps of a point depend on one another, so their latency is all that counts: a thread
// has a run of only four pixels, keeps all that it knows of them in registers, and meets one barrier a step.
#pragma once

#include "primitive.cuh"

// After the header that defines DEVICE.
#include "lucas_kanade.cuh"

namespace lucas_kanade {

constexpr i32 kRun = 4;

struct Sample {
  i32 start;  ///< Of the other image's weighted sum: half a unit for its rounding, less this image's grey.
  i32 x;      ///< The derivatives.
  i32 y;
};

struct Run {
  Sample samples[kRun];
  u32 other[2][2];  ///< In two rows of the other image, the four pixels from the run's first and second on.
};

/// Eight pixels from each of some rows, mirrored at the image's edges. Mirrored pixels lie among eight neighbours too,
/// so every thread makes the same loads, all at once, and then permutes their bytes.
template <int kRows>
DEVICE void load_rows(const View& image, Extent extent, i32 x, i32 y, Words<2> (&rows)[kRows]) {
  i32 first = x;
  u32 order = 0x76543210;
  i32 ys[kRows];
#pragma unroll
  for (i32 row = 0; row < kRows; ++row) ys[row] = y + row;
  if (x < 0 || y < 0 || x + 8 > extent.width || y + kRows > extent.height) {
    first = extent.width;
    order = 0;
#pragma unroll
    for (i32 i = 0; i < 8; ++i) {
      const i32 column = mirrored(x + i, extent.width);
      first = least(first, column);
      order += u32(column) << 4 * i;
    }
    order -= first * 0x11111111U;
#pragma unroll
    for (i32& row : ys) row = mirrored(row, extent.height);
  }
#pragma unroll
  for (i32 row = 0; row < kRows; ++row) {
    const auto word = [&](i32 i) {
      return read_global<u32>(image.at(ys[row], least(first + i, extent.width - 1) & ~3));
    };
    const u32 middle = word(4), low = realign(word(0), middle, first), high = realign(middle, word(8), first);
    rows[row] = {{permute(low, high, order), permute(low, high, order >> 16)}};
  }
}

template <int kShift, class Value>
DEVICE i32 interpolate(const Placement& at, Value value) {
  const i32 top = value(0, 0) * at.top_left + value(1, 0) * at.top_right;
  return (top + value(0, 1) * at.bottom_left + value(1, 1) * at.bottom_right + (1 << (kShift - 1))) >> kShift;
}

template <class Operands>
class BlockWindow {
 public:
  static constexpr i32 kRunsInRow = (Operands::kWindowWidth + kRun - 1) / kRun;
  static constexpr i32 kRuns = kRunsInRow * Operands::kWindowHeight;
  static constexpr i32 kRunsOfThread = (kRuns + Operands::kThreads - 1) / Operands::kThreads;

  /// The runs lie apart, since those of a large window go to local memory, and would take all else with them.
  DEVICE BlockWindow(const Operands& in, Run* runs) : in_(in), runs_(runs) {}

  static DEVICE Extent size() { return {Operands::kWindowWidth, Operands::kWindowHeight}; }
  static DEVICE Extent image() { return {Operands::kWidth, Operands::kHeight}; }
  static DEVICE i32 top_level() { return Operands::kTopLevel; }

  DEVICE Structure remember(Side side, i32 level, const Placement& at) {
    const Extent extent = image().at_level(level);
    i32 sums[3] = {};
#pragma unroll 1
    for (i32 r = 0; r < kRunsOfThread; ++r) {
      const i32 x = at.x + column_of(r), y = at.y + row_of(r);
      Words<2> rows[4];
      load_rows(view_of(side, level), extent, x - 1, y - 1, rows);
      const auto grey = [&](i32 dx, i32 dy) { return i32(rows[dy + 1].word[(dx + 1) / 4] >> (dx + 1) % 4 * 8 & 255); };
      // Scharr's derivatives, which are 0 outside the image. Products keep the compiler from branching around them.
      i32 along_x[2][kRun + 1], along_y[2][kRun + 1];
#pragma unroll
      for (i32 i = 0; i < 2 * (kRun + 1); ++i) {
        const i32 dx = i / 2, dy = i % 2;
        const auto smooth = [&](i32 u) { return 3 * (grey(u, dy - 1) + grey(u, dy + 1)) + 10 * grey(u, dy); };
        const auto rise = [&](i32 u) { return grey(u, dy + 1) - grey(u, dy - 1); };
        const i32 is_inside = (u32(x + dx) < u32(extent.width)) & (u32(y + dy) < u32(extent.height));
        along_x[dy][dx] = is_inside * (smooth(dx + 1) - smooth(dx - 1));
        along_y[dy][dx] = is_inside * (3 * (rise(dx - 1) + rise(dx + 1)) + 10 * rise(dx));
      }
#pragma unroll
      for (i32 i = 0; i < kRun; ++i) {
        const i32 counts = (column_of(r) + i < size().width) & (run_of(r) < kRuns);
        const i32 own_grey = interpolate<kGreyShift>(at, [&](i32 dx, i32 dy) { return grey(i + dx, dy); });
        Sample& own = runs_[r].samples[i];
        own.start = (1 << (kGreyShift - 1)) - (own_grey << kGreyShift);
        own.x = counts * interpolate<kWeightBits>(at, [&](i32 dx, i32 dy) { return along_x[dy][i + dx]; });
        own.y = counts * interpolate<kWeightBits>(at, [&](i32 dx, i32 dy) { return along_y[dy][i + dx]; });
        sums[0] += own.x * own.x;
        sums[1] += own.x * own.y;
        sums[2] += own.y * own.y;
      }
    }
    loaded_x_ = kNowhere;
    const Totals totals = sum_in_block(sums);
    return {totals.of[0], totals.of[1], totals.of[2]};
  }

  DEVICE Mismatch compare(Side side, i32 level, const Placement& at) {
    // Most steps stay within a pixel, and only change the weights.
    if (at.x != loaded_x_ || at.y != loaded_y_) load_runs(side, level, at);
    const u32 top = at.top_left | at.top_right << 16, bottom = at.bottom_left | at.bottom_right << 16;
    i32 sums[2] = {};
#pragma unroll 1
    for (i32 r = 0; r < kRunsOfThread; ++r) {
      const Run& run = runs_[r];
#pragma unroll
      for (i32 i = 0; i < kRun; ++i) {
        const auto add_row = [&](u32 weights, u32 pixels, i32 sum) {
          return i < 2 ? dot_low_bytes(weights, pixels, sum) : dot_high_bytes(weights, pixels, sum);
        };
        const Sample& own = run.samples[i];
        const i32 difference =
            add_row(top, run.other[0][i % 2], add_row(bottom, run.other[1][i % 2], own.start)) >> kGreyShift;
        sums[0] += difference * own.x;
        sums[1] += difference * own.y;
      }
    }
    const Totals totals = sum_in_block(sums);
    return {totals.of[0], totals.of[1]};
  }

 private:
  static constexpr i32 kWarps = Operands::kThreads / kWarpSize;
  static constexpr i32 kNowhere = -0x7FFFFFFF;

  struct alignas(16) Totals {
    i64 of[3];
  };

  static DEVICE i32 run_of(i32 r) { return r * Operands::kThreads + thread_index(); }
  static DEVICE i32 column_of(i32 r) { return run_of(r) % kRunsInRow * kRun; }
  static DEVICE i32 row_of(i32 r) { return least(run_of(r) / kRunsInRow, size().height - 1); }

  DEVICE const View& view_of(Side side, i32 level) const {
    return (side == Side::before ? in_.before : in_.after)[level];
  }

  DEVICE void load_runs(Side side, i32 level, const Placement& at) {
#pragma unroll 1
    for (i32 r = 0; r < kRunsOfThread; ++r) {
      Words<2> rows[2];
      load_rows(view_of(side, level), image().at_level(level), at.x + column_of(r), at.y + row_of(r), rows);
#pragma unroll
      for (i32 dy = 0; dy < 2; ++dy) {
        runs_[r].other[dy][0] = rows[dy].word[0];
        runs_[r].other[dy][1] = realign(rows[dy].word[0], rows[dy].word[1], 1);
      }
    }
    loaded_x_ = at.x;
    loaded_y_ = at.y;
  }

  /// A warp's sum may need 34 bits, so it is taken in halves. Two buffers take turns, which saves a second barrier.
  template <int kCount>
  DEVICE Totals sum_in_block(const i32 (&values)[kCount]) {
    Totals(&of_warps)[kWarps] = shared_as<Totals[2][kWarps]>()[turn_ ^= 1];
#pragma unroll
    for (i32 i = 0; i < kCount; ++i) {
      const i64 total = i64(sum_in_warp(values[i] >> 16)) * 65536 + sum_in_warp(values[i] & 65535);
      if (lane_index() == 0) of_warps[thread_index() / kWarpSize].of[i] = total;
    }
    sync_block();
    Totals totals{};
#pragma unroll
    for (i32 i = 0; i < kCount * kWarps; ++i) totals.of[i % kCount] += of_warps[i / kCount].of[i % kCount];
    return totals;
  }

  const Operands& in_;
  Run* runs_;
  i32 loaded_x_ = kNowhere;
  i32 loaded_y_ = kNowhere;
  i32 turn_ = 0;
};

}  // namespace lucas_kanade

template <class Operands>
DEVICE void follow_points(const Operands& in) {
  using Window = lucas_kanade::BlockWindow<Operands>;
  lucas_kanade::Run runs[Window::kRunsOfThread];
  Window window(in, runs);
  const i32 count = least(in.count(), in.points.kRows);
  for (i32 row = block_index(); row < count; row += block_count()) {
    const lucas_kanade::Match match = follow_and_check(window, {in.points(row, 0), in.points(row, 1)}, in.back_check());
    if (thread_index() != 0) continue;
    in.matches.slot(row, 0) = match.at.x;
    in.matches.slot(row, 1) = match.at.y;
    in.matches.slot(row, 2) = match.is_found;
  }
}
