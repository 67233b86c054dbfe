#include "stages/primitives/marks.hpp"

#include <cstring>

#include "runtime/program/primitive.hpp"

namespace pipeline_runtime::stages {
namespace {

/// The rows of the table of marks. A word of a caption has four characters.
enum MarkField : std::uint8_t { kLeft, kTop, kRight, kBottom, kStyle, kColor, kCaption };

constexpr Size kMarkedTile = {128, 32};
constexpr int kMarkThreads = 256;
constexpr std::int64_t kRowsOfBand = 32;

class MarkPainter {
 public:
  explicit MarkPainter(const PrimitiveCall& call)
      : image_(call.tensor<const std::uint8_t>("image")),
        result_(call.tensor<std::uint8_t>("result")),
        marks_(call.tensor<const std::int32_t>("marks")),
        font_(call.tensor<const std::uint8_t>("font")[0]),
        scale_(static_cast<int>(call.constant("kScale"))) {}

  void paint_rows(int first, int end) const {
    for (int y = first; y < end; ++y) std::memcpy(result_[y], image_[y], image_.columns());
    for (std::int64_t mark = marks_.columns(); mark-- > 0;) {
      for (int y = std::max(first, marks_[kTop][mark]); y < std::min(end, marks_[kBottom][mark]); ++y)
        paint_row(mark, y);
    }
  }

 private:
  void paint_row(std::int64_t mark, int y) const {
    const int left = marks_[kLeft][mark];
    const int right = marks_[kRight][mark];
    const int style = marks_[kStyle][mark];
    const int down = y - marks_[kTop][mark];
    const int from_end = std::min(down, marks_[kBottom][mark] - 1 - y);
    const auto span = [&](int from, int to) {
      for (int x = std::max({from, left, 0}); x < std::min({to, right, static_cast<int>(image_.columns() / 3)}); ++x) {
        const int color = style == Mark::kPlate && is_ink(mark, x - left, down) ? 0 : marks_[kColor][mark];
        for (int c = 0; c < 3; ++c) result_[y][3 * x + c] = static_cast<std::uint8_t>(color >> (16 - 8 * c));
      }
    };
    if (style > 0 && from_end >= style) {
      span(left, left + style);
      span(right - style, right);
    } else {
      const int corner = style == Mark::kDot ? std::max((right - left) / 3 - from_end, 0) : 0;
      span(left + corner, right - corner);
    }
  }

  [[nodiscard]] bool is_ink(std::int64_t mark, int across, int down) const {
    const int column = across / scale_ - 1;
    if (column < 0) return false;
    const std::int64_t index = column / kGlyphWidth;
    const int glyph = marks_[kCaption + index / 4][mark] >> index % 4 * 8 & 255;
    return (font_[glyph * kGlyphWidth + column % kGlyphWidth] << 1 >> down / scale_ & 1) != 0;
  }

  HostRows<const std::uint8_t> image_;
  HostRows<std::uint8_t> result_;
  HostRows<const std::int32_t> marks_;
  const std::uint8_t* font_;
  int scale_;
};

void marks_on_cpu(const PrimitiveCall& call) {
  const MarkPainter painter(call);
  const std::int64_t rows = call.tensor<const std::uint8_t>("image").rows();
  call.for_each(ceil_div(rows, kRowsOfBand), [&](std::int64_t band) {
    painter.paint_rows(static_cast<int>(band * kRowsOfBand),
                       static_cast<int>(std::min(rows, (band + 1) * kRowsOfBand)));
  });
}

}  // namespace

Tensor paint_marks(Stage& stage, const Tensor& image, std::int64_t count, const std::function<Mark(const Value&)>& mark,
                   const Tensor& font, std::int64_t scale) {
  const Tensor marks = stage.define({Type::i32, {kCaption + kMaxCaption / 4, count}}, [&](const Index& at) {
    const Mark one = mark(at[1]);
    Value word = 0;
    for (int i = 4; i-- > 0;)
      word = word * 256 + clamp(one.caption((at[0] - int{kCaption}) * 4 + i), 0, font.shape[0] / kGlyphWidth - 1);
    return pick(min(at[0], int{kCaption}), {one.left, one.top, one.right, one.bottom, one.style, one.color, word});
  });
  Tensor result = stage.add_tensor(image);
  const std::int64_t tiles = ceil_div(image.shape[0], kMarkedTile.height) * ceil_div(image.shape[1], kMarkedTile.width);
  stage.add_primitive({.name = "marks",
                       .operands = {{"image", image.id},
                                    {"marks", marks.id},
                                    {"font", font.id},
                                    {"result", result.id, Primitive::Use::written}},
                       .constants = {{"kScale", scale},
                                     {"kThreads", kMarkThreads},
                                     {"kTileWidth", kMarkedTile.width},
                                     {"kTileHeight", kMarkedTile.height}},
                       .launches = {{"paint_tile", kMarkThreads, tiles,
                                     3 * kMarkedTile.width * kMarkedTile.height + round_up(count, 128) / 8}},
                       .on_cpu = marks_on_cpu});
  return result;
}

}  // namespace pipeline_runtime::stages
