// A warp copies a tile of 32 by 32 pixels, and finds the marks that touch it. For each of those, a lane works out which
// rows of its own column the mark covers, as the bits of one word.
#pragma once

#include "primitive.cuh"

// As in marks.hpp and marks.cpp.
enum MarkField { kLeft, kTop, kRight, kBottom, kStyle, kColor, kCaption };
constexpr i32 kDot = -1, kPlate = -2;
constexpr i32 kGlyphWidth = 6, kGlyphRows = 8;

constexpr i32 kTile = 32;
constexpr i32 kVectorsAcross = 3 * kTile / 16;

struct Mark {
  i32 left, top, right, bottom, style;  ///< From the tile's corner.
  i32 color;

  DEVICE bool touches_tile() const {
    const bool surrounds =
        style > 0 && left + style <= 0 && top + style <= 0 && right - style >= kTile && bottom - style >= kTile;
    return left < kTile && top < kTile && right > 0 && bottom > 0 && !surrounds;
  }

  DEVICE Mark in_lane(u32 lane) const {
    return {shuffle_from(lane, left),   shuffle_from(lane, top),   shuffle_from(lane, right),
            shuffle_from(lane, bottom), shuffle_from(lane, style), shuffle_from(lane, color)};
  }
};

DEVICE u32 rows_between(i32 first, i32 end) {
  const auto before = [](i32 row) { return row <= 0 ? 0 : row >= kTile ? ~0U : (1U << row) - 1; };
  return before(end) & ~before(first);
}

DEVICE u32 covered_rows(const Mark& mark, i32 x) {
  const i32 from_side = x - mark.left < mark.right - 1 - x ? x - mark.left : mark.right - 1 - x;
  if (from_side < 0) return 0;
  const u32 all = rows_between(mark.top, mark.bottom);
  if (mark.style == kDot) {
    const i32 corner = (mark.right - mark.left) / 3 - from_side;
    return all & rows_between(mark.top + corner, mark.bottom - corner);
  }
  if (mark.style == kPlate || from_side < mark.style) return all;
  return all & ~rows_between(mark.top + mark.style, mark.bottom - mark.style);
}

template <class Operands>
DEVICE u32 inked_rows(const Operands& in, const Mark& plate, i32 index, i32 x) {
  const i32 column = (x - plate.left) / in.kScale - 1;
  if (column < 0) return 0;
  const i32 place = column / kGlyphWidth;
  const i32 glyph = in.marks(kCaption + place / 4, index) >> place % 4 * 8 & 255;
  const u32 dots = in.font(0, glyph * kGlyphWidth + column % kGlyphWidth);
  u32 rows = 0;
#pragma unroll
  for (i32 row = 0; row < kGlyphRows; ++row) {
    const i32 top = plate.top + (row + 1) * in.kScale;
    if ((dots >> row & 1) != 0) rows |= rows_between(top, top + in.kScale);
  }
  return rows;
}

template <class Operands>
DEVICE void copy_tile(const Operands& in, i32 left, i32 top) {
  const auto row = [&](i32 i) { return top + (i * kTile + i32(lane_index())) / kVectorsAcross; };
  const auto byte = [&](i32 i) { return 3 * left + (i * kTile + i32(lane_index())) % kVectorsAcross * 16; };
  const auto is_inside = [&](i32 i) { return row(i) < in.image.kRows && byte(i) < in.image.kColumns; };
  Vector<16> vectors[kVectorsAcross];
#pragma unroll
  for (i32 i = 0; i < kVectorsAcross; ++i) {
    if (is_inside(i)) vectors[i] = in.image.template vector<16>(row(i), byte(i));
  }
#pragma unroll
  for (i32 i = 0; i < kVectorsAcross; ++i) {
    if (is_inside(i)) in.result.template slot<Aligned<16>>(row(i), byte(i)) = {vectors[i]};
  }
  sync_warp();
}

template <class Operands>
DEVICE void paint_tile(const Operands& in) {
  constexpr i32 kWidth = decltype(in.image)::kColumns / 3, kHeight = decltype(in.image)::kRows;
  constexpr i32 kMarks = decltype(in.marks)::kColumns, kTilesAcross = (kWidth + kTile - 1) / kTile;
  const i32 tile = block_index() * in.kWarps + warp_index();
  const i32 left = tile % kTilesAcross * kTile, top = tile / kTilesAcross * kTile;
  if (top >= kHeight) return;
  copy_tile(in, left, top);

  const i32 x = lane_index();
  u32 unpainted = left + x < kWidth ? rows_between(0, kHeight - top) : 0;
  const auto read_mark = [&](i32 first) {
    const auto field = [&](i32 row) { return first + x < kMarks ? in.marks(row, first + x) : 0; };
    return Mark{field(kLeft) - left,  field(kTop) - top, field(kRight) - left,
                field(kBottom) - top, field(kStyle),     field(kColor)};
  };
  const auto paint_mark = [&](const Mark& mark, i32 index) {
    u32 rows = covered_rows(mark, x) & unpainted;
    unpainted &= ~rows;
    const u32 ink = mark.style == kPlate && rows != 0 ? inked_rows(in, mark, index, x) : 0;
    for (; rows != 0; rows &= rows - 1) {
      const i32 row = trailing_zeros(rows);
      const i32 color = (ink >> row & 1) != 0 ? 0 : mark.color;
#pragma unroll
      for (i32 c = 0; c < 3; ++c) in.result.slot(top + row, 3 * (left + x) + c) = u8(color >> (16 - 8 * c));
    }
  };
  // The tests of 32 words of marks come first, so that their loads overlap.
  for (i32 first = 0; first < kMarks; first += kWarpSize * kWarpSize) {
    u32 own_hits = 0;
#pragma unroll 10
    for (i32 word = 0; word < i32(kWarpSize) && first + word * i32(kWarpSize) < kMarks; ++word) {
      const u32 hits = lanes_where(read_mark(first + word * kWarpSize).touches_tile());
      if (word == x) own_hits = hits;
    }
    for (u32 words = lanes_where(own_hits != 0); words != 0; words &= words - 1) {
      const i32 start = first + trailing_zeros(words) * kWarpSize;
      const Mark own = read_mark(start);
      for (u32 hits = shuffle_from(trailing_zeros(words), own_hits); hits != 0; hits &= hits - 1)
        paint_mark(own.in_lane(trailing_zeros(hits)), start + trailing_zeros(hits));
    }
  }
}
