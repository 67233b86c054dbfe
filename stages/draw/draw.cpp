// Label maps tint the image in a formula. Lists become marks, which a primitive then paints.
#include <fmt/core.h>

#include <algorithm>

#include "stages/draw/caption.hpp"
#include "stages/draw/font.hpp"
#include "stages/draw/palette.hpp"
#include "stages/list/boxes.hpp"

namespace pipeline_runtime::stages {
namespace {

/// Every tile of the image looks at every mark.
constexpr std::int64_t kMaxMarks = 1 << 18;
/// Letters grow by their own size for each time that the image's shorter side holds this.
constexpr std::int64_t kSideForLetters = 400;

/// One mark for each row of a list's capacity.
struct Layer {
  std::int64_t count;
  std::function<Mark(const Value& row)> mark;
};

Definition colors_of(const Stage& stage) {
  const Tensor& in = stage.image();
  const bool is_gray = in.channels() == 1 && !in.is(Format::Family::bayer);
  const std::string_view order = in.is(Format::Family::color) ? in.format->order : "rgb";
  const bool is_color = (in.channels() == 3 || in.channels() == 4) && order.find('r') != std::string_view::npos;
  if (in.type != Type::u8 || (!is_gray && !is_color)) {
    stage.fail(
        fmt::format("draw paints on an 8-bit grey or RGB image, and {} is {}; put 'color', 'convert' or "
                    "'colormap' before it",
                    quote(in.name), in.describe()));
  }
  const auto place = [&](char color) { return Value(is_gray ? 0 : static_cast<int>(order.find(color))); };
  return [&in, places = std::vector{place('r'), place('g'), place('b')}](const Index& at) {
    return in({at[0], at[1], pick(at[2], places)});
  };
}

/// Each pixel takes the label that is nearest to it.
Definition tinted(Stage& stage, const Definition& below, const Tensor& labels) {
  const Tensor& image = stage.input();
  const Shape plane(labels.shape.end() - std::min(labels.rank(), 2), labels.shape.end());
  if (labels.rank() < 2 || element_count(plane) != element_count(labels.shape))
    stage.fail(fmt::format("a label map is [H,W], and {} is {}", quote(labels.name), labels.describe()));
  const std::optional<Geometry> own = pixels_of(labels);
  const std::optional<Geometry> other = pixels_of(image);
  const bool is_mapped = own && other && stage.origin_of(labels) == stage.origin_of(image);
  if (!is_mapped && Size{plane[1], plane[0]} != image.size()) {
    stage.fail(fmt::format("{} is {}, and its place in {} is not known; resize it to {}x{}", quote(labels.name),
                           labels.describe(), quote(image.name), image.shape[1], image.shape[0]));
  }
  const Matrix3 to_labels = is_mapped ? between_pixels(stage, image, *other, labels) : kIdentity;
  const bool is_aligned = Size{plane[1], plane[0]} == image.size() && to_labels == kIdentity;
  const std::vector<Value> matrix =
      is_aligned ? std::vector<Value>{} : stage.live(std::vector(to_labels.begin(), to_labels.end()));
  return [=](const Index& at) {
    auto [x, y] = is_aligned ? std::array{at[1], at[0]} : mapped_point(matrix, to_float(at[1]), to_float(at[0]));
    if (!is_aligned) {
      x = cast(floor(x + 0.5F), Type::i32);
      y = cast(floor(y + 0.5F), Type::i32);
    }
    const Value label = labels.in_order_as(plane)({y, x});
    const Value shows = label > 0 && is_inside(x, plane[1]) && is_inside(y, plane[0]);
    return select(shows, (below(at) + channel_of(color_of(label), at[2]) + 1) / 2, below(at));
  };
}

/// Turns lists into layers of marks.
class Marker {
 public:
  explicit Marker(Stage& stage)
      : stage_(stage),
        size_(stage.input().size()),
        thickness_(stage.integer("thickness")),
        scale_(
            std::max<std::int64_t>(1, (std::min(size_.width, size_.height) + kSideForLetters / 2) / kSideForLetters)) {}

  void add(const Tensor& tensor) {
    const Words columns = columns_of(tensor);
    const auto has = [&](std::string_view column) { return std::ranges::count(columns, column) > 0; };
    if (has("x1") && has("y1") && has("x2") && has("y2")) return add_boxes({stage_, tensor, columns});
    if (has("x") && has("y")) return add_points({stage_, tensor, columns});
    if (has("class")) return add_legend({stage_, tensor, columns});
    stage_.fail(
        fmt::format("{} is {}; draw takes lists with the columns x1 y1 x2 y2, x y or class, and label maps of "
                    "whole numbers",
                    quote(tensor.name), tensor.describe()));
  }

  /// Captions lie over all shapes, and a later list over an earlier one.
  Tensor paint_on(const Tensor& image) {
    std::vector<Layer> layers(captions_.rbegin(), captions_.rend());
    layers.insert(layers.end(), shapes_.rbegin(), shapes_.rend());
    std::int64_t count = 0;
    for (const Layer& layer : layers) count += layer.count;
    if (count > kMaxMarks)
      stage_.fail(fmt::format("its lists have room for {} shapes and captions; the limit is {}", count, kMaxMarks));
    const Tensor font = stage_.table(Type::u8, {kGlyphs * kGlyphWidth}, font_columns());
    return paint_marks(
        stage_, image, count,
        [&](const Value& index) {
          Mark mark = layers[0].mark(index);
          for (std::int64_t i = 1, first = layers[0].count; i < std::ssize(layers); first += layers[i++].count)
            mark = either(index < first, mark, layers[i].mark(index - first));
          return mark;
        },
        font, scale_);
  }

 private:
  static Words columns_of(const Tensor& tensor) {
    if (tensor.list) return {tensor.list->columns.begin(), tensor.list->columns.end()};
    const std::int64_t count = tensor.rank() == 2 && tensor.shape[1] <= 8 ? tensor.shape[1] : 0;
    if (count >= 6) return {"x1", "y1", "x2", "y2", "score", "class"};
    return count >= 4 ? Words{"x1", "y1", "x2", "y2"} : count >= 2 ? Words{"x", "y"} : Words{};
  }

  static Mark either(const Value& is_first, const Mark& a, const Mark& b) {
    return {select(is_first, a.left, b.left),
            select(is_first, a.top, b.top),
            select(is_first, a.right, b.right),
            select(is_first, a.bottom, b.bottom),
            select(is_first, a.style, b.style),
            select(is_first, a.color, b.color),
            [=](const Value& index) { return select(is_first, a.caption(index), b.caption(index)); }};
  }

  static Mark only_if(const Value& shows, Mark mark) {
    for (Value* edge : {&mark.left, &mark.top, &mark.right, &mark.bottom}) *edge = select(shows, *edge, 0);
    return mark;
  }

  static Value color_in(const ListReader& list, const Value& row, const Value& otherwise) {
    const std::string_view column = list.has("class") ? "class" : "id";
    return color_of(list.has(column) ? cast(list(row, column), Type::i32) : otherwise);
  }

  /// Far outside the image, it only matters that a mark is far outside.
  [[nodiscard]] Value to_pixel(const Value& coordinate) const {
    const std::int64_t far = std::min<std::int64_t>(2 * std::max(size_.width, size_.height) + 1024, INT32_MAX / 4);
    return clamp(cast(coordinate, Type::i32), -far, far);
  }

  [[nodiscard]] Mark plate(const Text& text, const Value& left, const Value& top, const Value& color) const {
    const Value width = (text.length * kGlyphWidth + 1) * scale_;
    const Value start = max(min(left, size_.width - width), 0);
    return only_if(text.length > 0,
                   {start, top, start + width, top + kPlateHeight * scale_, Mark::kPlate, color, text.glyph});
  }

  void add_boxes(const ListReader& list) {
    const Matrix3 to_image = between_edges(list.to_pixels_of(stage_.input()));
    const auto frame = [=, this,
                        matrix = stage_.live(std::vector(to_image.begin(), to_image.end()))](const Value& row) {
      const Box given = {list(row, "x1"), list(row, "y1"), list(row, "x2"), list(row, "y2")};
      const Box box = mapped_box(matrix, given);
      const Value shows = row < list.length() && given[2] > given[0] && given[3] > given[1] && box[2] > 0 &&
                          box[3] > 0 && box[0] < size_.width && box[1] < size_.height;
      // The line straddles the box's edge.
      const std::int64_t outside = thickness_ / 2;
      const Value left = to_pixel(box[0]) - outside;
      const Value top = to_pixel(box[1]) - outside;
      return only_if(shows, {left, top, max(to_pixel(box[2]) + outside, left + 1),
                             max(to_pixel(box[3]) + outside, top + 1), thickness_, color_in(list, row, row)});
    };
    shapes_.push_back({list.capacity(), frame});
    if (!list.has("class")) return;
    captions_.push_back({list.capacity(), [=, this, captions = Captions(stage_, list)](const Value& row) {
                           const Mark box = frame(row);
                           const Value above = box.top - kPlateHeight * scale_;
                           return only_if(
                               box.right > box.left,
                               plate(captions(row), box.left, select(above >= 0, above, max(box.top, 0)), box.color));
                         }});
  }

  void add_points(const ListReader& list) {
    const Matrix3 to_image = list.to_pixels_of(stage_.input());
    shapes_.push_back(
        {list.capacity(),
         [=, this, matrix = stage_.live(std::vector(to_image.begin(), to_image.end()))](const Value& row) {
           const auto [x, y] = mapped_point(matrix, list(row, "x"), list(row, "y"));
           const Value is_found = list.has("found") ? list(row, "found") > 0 : 1;
           return only_if(row < list.length() && is_found && is_finite(x) && is_finite(y),
                          {to_pixel(x) - thickness_, to_pixel(y) - thickness_, to_pixel(x) + thickness_ + 1,
                           to_pixel(y) + thickness_ + 1, Mark::kDot, color_in(list, row, 1)});
         }});
  }

  /// A classifier's classes have no place, so they stand in the corner.
  void add_legend(const ListReader& list) {
    captions_.push_back({list.capacity(), [=, this, captions = Captions(stage_, list)](const Value& row) {
                           return only_if(
                               row < list.length(),
                               plate(captions(row), 0, to_pixel(row * kPlateHeight * scale_), color_in(list, row, 0)));
                         }});
  }

  Stage& stage_;
  Size size_;
  std::int64_t thickness_;
  std::int64_t scale_;
  std::vector<Layer> shapes_;
  std::vector<Layer> captions_;
};

Tensor draw(Stage& stage) {
  if (stage.input().list)
    stage.fail(fmt::format("{} is a list; name the image first in 'in'", quote(stage.input().name)));
  Definition colors = colors_of(stage);
  Marker marker(stage);
  bool has_lists = false;
  for (std::size_t i = 1; i < stage.inputs().size(); ++i) {
    const Tensor& input = stage.input(i);
    if (is_float(input.type)) {
      marker.add(input);
      has_lists = true;
    } else {
      colors = tinted(stage, colors, input);
    }
  }
  const Spec picture = as_rgb8(stage.input());
  return has_lists ? stage.result(marker.paint_on(stage.define(picture, colors))) : stage.result(picture, colors);
}

}  // namespace

void declare_draw(Registry& registry) {
  registry.push_back(
      {.op = "draw",
       .help = "The first input as rgb8, with the others drawn on it: boxes with their labels and scores, points as "
               "dots, a classifier's classes in the corner, and a label map's numbers above 0 as a tint.",
       .example = "in: [camera, boxes]",
       .min_inputs = 2,
       .max_inputs = 16,
       .yields_to_custom = true,
       .reads_lists = true,
       .parameters =
           {parameter::integer("thickness", "of a line, and a dot's radius, in pixels").otherwise("2").within(1, 64)},
       .lower = draw});
}

}  // namespace pipeline_runtime::stages
