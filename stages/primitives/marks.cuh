// A block takes a tile through shared memory, since single bytes are slow to store anywhere else, and finds the marks
// that touch it. For each of those, a thread works out which rows of its own short column the mark covers, as bits of a
// word.
#pragma once

#include "primitive.cuh"

// As in marks.hpp and marks.cpp.
enum MarkField { kLeft, kTop, kRight, kBottom, kStyle, kColor, kCaption };
constexpr i32 kDot = -1, kPlate = -2;
constexpr i32 kGlyphWidth = 6, kGlyphRows = 8;

struct Mark {
  i32 left, top, right, bottom, style;

  /// With the origin at some pixel.
  template <class Operands>
  static DEVICE Mark at(const Operands& in, i32 index, i32 x, i32 y) {
    return {in.marks(kLeft, index) - x, in.marks(kTop, index) - y, in.marks(kRight, index) - x,
            in.marks(kBottom, index) - y, in.marks(kStyle, index)};
  }

  /// A rectangle that starts at the origin.
  DEVICE bool touches(i32 width, i32 height) const {
    const bool surrounds =
        (style > 0) & (left + style <= 0) & (top + style <= 0) & (right - style >= width) & (bottom - style >= height);
    return (left < width) & (top < height) & (right > 0) & (bottom > 0) & !surrounds;
  }
};

DEVICE u32 rows_between(i32 first, i32 end) {
  const auto before = [](i32 row) { return (1U << least(greatest(row, 0), 31)) - 1; };
  return before(end) & ~before(first);
}

/// In the column of the origin.
DEVICE u32 covered_rows(const Mark& mark) {
  const i32 from_side = least(-mark.left, mark.right - 1);
  if (from_side < 0) return 0;
  const i32 corner = mark.style == kDot ? greatest((mark.right - mark.left) / 3 - from_side, 0) : 0;
  const u32 all = rows_between(mark.top + corner, mark.bottom - corner);
  return mark.style < 0 || from_side < mark.style
             ? all
             : all & ~rows_between(mark.top + mark.style, mark.bottom - mark.style);
}

template <class Operands>
DEVICE u32 inked_rows(const Operands& in, const Mark& plate, i32 index) {
  const i32 column = -plate.left / in.kScale - 1;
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
class MarkedTile {
 public:
  DEVICE explicit MarkedTile(const Operands& in)
      : in_(in), left_(block_index() % kTilesAcross * kWidth), top_(block_index() / kTilesAcross * kHeight) {}

  DEVICE void paint() {
    Vector<16> vectors[kVectorsOfThread] = {};
#pragma unroll
    for (i32 i = 0; i < kVectorsOfThread; ++i) {
      if (has_vector(i)) vectors[i] = in_.image.template vector<16>(row_of(i), byte_of(i));
    }
    Shared& shared = shared_as<Shared>();
#pragma unroll 4
    for (i32 first = 0; first < kMarks; first += kThreads) {
      const i32 index = first + thread_index();
      const u32 bits =
          lanes_where(Mark::at(in_, least(index, kMarks - 1), left_, top_).touches(kWidth, kHeight) & (index < kMarks));
      if (lane_index() == 0 && index < kMarks) shared.hits[index / kWarpSize] = bits;
    }
#pragma unroll
    for (i32 i = 0; i < kVectorsOfThread; ++i) shared.tile[i * kThreads + thread_index()] = {vectors[i]};
    sync_block();
    paint_columns(shared.hits);
    sync_block();
#pragma unroll
    for (i32 i = 0; i < kVectorsOfThread; ++i) {
      if (has_vector(i))
        in_.result.template slot<Aligned<16>>(row_of(i), byte_of(i)) = shared.tile[i * kThreads + thread_index()];
    }
  }

 private:
  static constexpr i32 kWidth = Operands::kTileWidth, kHeight = Operands::kTileHeight, kThreads = Operands::kThreads;
  static constexpr i32 kImageWidth = decltype(Operands::image)::kColumns / 3,
                       kImageHeight = decltype(Operands::image)::kRows;
  static constexpr i32 kTilesAcross = (kImageWidth + kWidth - 1) / kWidth;
  static constexpr i32 kMarks = decltype(Operands::marks)::kColumns, kWords = (kMarks + kWarpSize - 1) / kWarpSize;
  static constexpr i32 kVectorsAcross = 3 * kWidth / 16, kVectorsOfThread = kVectorsAcross * kHeight / kThreads;
  static constexpr i32 kRowsOfThread = kWidth * kHeight / kThreads;
  static_assert(kVectorsAcross * kHeight % kThreads == 0 && kThreads % kWidth == 0, "the threads share a tile evenly");

  struct Shared {
    Aligned<16> tile[kVectorsAcross * kHeight];
    u32 hits[kWords];  ///< A bit for each mark.
  };

  DEVICE i32 row_of(i32 i) const { return top_ + (i * kThreads + thread_index()) / kVectorsAcross; }
  DEVICE i32 byte_of(i32 i) const { return 3 * left_ + (i * kThreads + thread_index()) % kVectorsAcross * 16; }
  DEVICE bool has_vector(i32 i) const { return row_of(i) < kImageHeight && byte_of(i) < 3 * kImageWidth; }

  DEVICE void paint_columns(const u32* hits) const {
    const i32 x = left_ + thread_index() % kWidth, y = top_ + thread_index() / kWidth * kRowsOfThread;
    u32 unpainted = rows_between(0, kRowsOfThread);
    for (i32 first = 0; first < kWords; first += kWarpSize) {
      for (u32 words = lanes_where(first + lane_index() < kWords && hits[first + lane_index()] != 0); words != 0;
           words &= words - 1) {
        const i32 word = first + trailing_zeros(words);
        for (u32 bits = hits[word]; bits != 0; bits &= bits - 1)
          unpainted &= ~paint_column(word * kWarpSize + trailing_zeros(bits), x, y, unpainted);
      }
    }
  }

  /// It returns the rows that it has painted.
  DEVICE u32 paint_column(i32 index, i32 x, i32 y, u32 unpainted) const {
    const Mark mark = Mark::at(in_, index, x, y);
    const u32 color = in_.marks(kColor, index);
    const u32 rows = covered_rows(mark) & unpainted;
    if (rows == 0) return 0;
    const u32 ink = mark.style == kPlate ? inked_rows(in_, mark, index) : 0;
    u8* column = reinterpret_cast<u8*>(shared_as<Shared>().tile) + 3 * ((y - top_) * kWidth + x - left_);
#pragma unroll
    for (i32 row = 0; row < kRowsOfThread; ++row) {
      const u32 shown = (ink >> row & 1) != 0 ? 0 : color;
#pragma unroll
      for (i32 c = 0; c < 3; ++c) {
        if ((rows >> row & 1) != 0) column[3 * kWidth * row + c] = u8(shown >> (16 - 8 * c));
      }
    }
    return rows;
  }

  const Operands& in_;
  i32 left_;
  i32 top_;
};

template <class Operands>
DEVICE void paint_tile(const Operands& in) {
  MarkedTile<Operands>(in).paint();
}
