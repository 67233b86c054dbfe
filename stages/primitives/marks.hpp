// Paints marks on a copy of an image. Where they overlap, the first one shows.
#pragma once

#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {

inline constexpr std::int64_t kGlyphWidth = 6;    ///< With the gap after it.
inline constexpr std::int64_t kPlateHeight = 10;  ///< A glyph's eight rows, and a margin of one.
inline constexpr std::int64_t kMaxCaption = 40;

/// A rectangle of whole pixels, which may be empty or reach outside the image.
struct Mark {
  /// What `style` is unless it is a frame's thickness.
  static constexpr int kDot = -1, kPlate = -2;

  Value left, top, right, bottom;  ///< The last two lie just outside it.
  Value style;
  Value color;  ///< 0xRRGGBB.
  /// Of a plate: the character at an index, from the space on. Its ink is black.
  std::function<Value(const Value& index)> caption = [](const Value&) { return 0; };
};

/// `image` and the result are u8 [H,W,3]. `font` has kGlyphWidth columns for each character, with the top row in the
/// lowest bit; each of its pixels covers `scale` of the image's in both directions.
Tensor paint_marks(Stage& stage, const Tensor& image, std::int64_t count,
                   const std::function<Mark(const Value& index)>& mark, const Tensor& font, std::int64_t scale);

}  // namespace pipeline_runtime::stages
