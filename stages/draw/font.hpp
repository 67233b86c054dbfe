// A small bitmap font, so that drawing needs no library and gives the same bytes everywhere.
#pragma once

#include "stages/primitives/marks.hpp"

namespace pipeline_runtime::stages {

inline constexpr std::int64_t kGlyphs = 96;
/// What stands for a character that the font lacks.
inline constexpr char kNoGlyph = ' ' + kGlyphs - 1;

/// As `paint_marks` takes them.
std::vector<double> font_columns();
/// UTF-8 as one byte for each character.
std::string in_font(std::string_view text);

}  // namespace pipeline_runtime::stages
