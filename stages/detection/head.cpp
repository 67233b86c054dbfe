#include "stages/detection/head.hpp"

#include <fmt/core.h>

namespace pipeline_runtime::stages {
namespace {

constexpr std::array<std::int64_t, 3> kYoloxStrides = {8, 16, 32};
/// More classes than this, and than candidates, are taken for a head that lies the other way round.
constexpr std::int64_t kPlausibleClasses = 256;

Size size_seen_by_yolox(const Stage& stage, const HeadLayout& layout, const Spec* seen) {
  if (seen == nullptr || seen->rank() < 2)
    stage.fail("a yolox head is relative to the image that the network saw; give that as the second input");
  const auto height = seen->shape.end() - (!seen->planar && has_channels_last(seen->shape) ? 3 : 2);
  const Size size{height[1], height[0]};
  std::int64_t cells = 0;
  for (const std::int64_t stride : kYoloxStrides) cells += ceil_div(size.width, stride) * ceil_div(size.height, stride);
  if (cells == layout.candidates) return size;
  stage.fail(fmt::format("a yolox head for {}x{} pixels has {} candidates, at strides 8, 16 and 32, and {} has {}",
                         size.width, size.height, cells, quote(stage.input().name), layout.candidates));
}

/// YOLOX gives a candidate's centre and size relative to its cell.
Value in_pixels(const Value& number, const Value& candidate, const Value& field, Size seen) {
  std::array<Value, 3> cell;  // Its column, row and stride.
  std::int64_t first = 0;
  for (const std::int64_t stride : kYoloxStrides) {
    const std::int64_t columns = ceil_div(seen.width, stride);
    const std::array<Value, 3> here = {(candidate - first) % columns, (candidate - first) / columns, stride};
    for (std::size_t i = 0; i < cell.size(); ++i) cell.at(i) = select(candidate >= first, here.at(i), cell.at(i));
    first += columns * ceil_div(seen.height, stride);
  }
  const Value strides = select(field < 2, number + select(field < 1, cell[0], cell[1]), call(Op::exp, {number}));
  return select(field < 4, strides * cell[2], number);
}

}  // namespace

HeadLayout layout_of_head(const Stage& stage) {
  const Tensor& head = stage.input();
  const std::string& name = stage["layout"].text();
  const bool has_field_rows = name == "yolov8";
  const bool has_class_scores = name != "boxes";
  const auto refuse = [&](std::string_view advice) {
    stage.fail(fmt::format("a {} head is {}, with or without an axis for a batch, and {} is {}; {}", name,
                           has_field_rows     ? "[4+C, N]"
                           : has_class_scores ? "[N, 5+C]"
                                              : "[N, 6]",
                           quote(head.name), head.describe(), advice));
  };
  if (head.rank() != 2 && head.rank() != 3) refuse("reshape it");
  HeadLayout layout{head.rank() == 3 ? head.shape[0] : 1, head.shape[head.rank() - 2], head.shape.back(), 0,
                    has_field_rows};
  if (has_field_rows) std::swap(layout.candidates, layout.fields);
  if (has_class_scores) layout.classes = layout.fields - (has_field_rows ? 4 : 5);
  if (has_class_scores ? layout.classes < 1 : layout.fields != 6) refuse("check 'layout'");
  const bool has_those_labels = stage.has("labels") && std::ssize(stage["labels"].items) == layout.classes;
  if (layout.classes > std::max(kPlausibleClasses, layout.candidates) && !has_those_labels)
    refuse(fmt::format("that would be {} classes, so check 'layout', transpose it, or give as many labels",
                       layout.classes));
  return layout;
}

Tensor decodable_head(Stage& stage, const HeadLayout& layout, const Spec* seen) {
  const Tensor& head = stage.input();
  const bool is_yolox = stage["layout"].text() == "yolox";
  if (is_float(head.type) && !has_channels_last(head.shape) && !is_yolox) return head;
  const Size size = is_yolox ? size_seen_by_yolox(stage, layout, seen) : Size{};
  const Shape rows = {element_count(head.shape) / head.shape.back(), head.shape.back()};
  return stage.define({Type::f32, rows}, [&](const Index& at) {
    const Value number = to_float(head.in_order_as(rows)(at));
    return is_yolox ? in_pixels(number, at[0] % layout.candidates, at[1], size) : number;
  });
}

}  // namespace pipeline_runtime::stages
