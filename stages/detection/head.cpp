#include "stages/detection/head.hpp"

#include <fmt/core.h>

namespace pipeline_runtime::stages {
namespace {

constexpr std::array<std::int64_t, 3> kYoloxStrides = {8, 16, 32};
/// More classes than this, and than candidates, are taken for a head that lies the other way round.
constexpr std::int64_t kPlausibleClasses = 256;

Size size_of_images(const Spec& images) {
  const auto height = images.shape.end() - (!images.planar && is_interleaved(images.shape) ? 3 : 2);
  return {height[1], height[0]};
}

Box around_centre(const Box& box) {
  return {box[0] - box[2] * 0.5F, box[1] - box[3] * 0.5F, box[0] + box[2] * 0.5F, box[1] + box[3] * 0.5F};
}

/// In one pass: the greatest key has the score in its upper part, and the lowest class that has it in its lower.
Candidate with_best_class(const Box& box, std::int64_t classes, const std::function<Value(const Value&)>& score_of) {
  const auto span = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(classes)));
  const Value key = fold(Op::fold_max, classes, [&](const Value& kind) {
    const Value score = score_of(kind) + 0.0F;  // The two zeros tie.
    return std::vector{select(is_number(score), order_key(score), INT32_MAX) * span + (span - 1 - kind)};
  });
  return {box, from_order_key(key / span), to_float(span - 1 - key % span)};
}

}  // namespace

Head::Head(const Stage& stage, const Spec* seen)
    : tensor_(stage.input()),
      layout_(static_cast<Layout>(stage["layout"].choice(kHeadLayouts))),
      shape_(tensor_.shape) {
  if (shape_.size() == 2) shape_.insert(shape_.begin(), 1);
  require_shape(stage);
  if (layout_ == Layout::yolox) require_cells(stage, seen);
}

std::optional<std::int64_t> Head::classes() const {
  if (layout_ == Layout::boxes) return std::nullopt;
  return fields() - (layout_ == Layout::yolov8 ? 4 : 5);
}

void Head::require_shape(const Stage& stage) const {
  const auto refuse = [&](std::string_view advice) {
    const std::array<std::string_view, 4> shapes = {"[4+C, N]", "[N, 5+C]", "[N, 5+C]", "[N, 6]"};
    stage.fail(fmt::format("a {} head is {}, with or without an axis for a batch, and {} is {}; {}",
                           stage["layout"].text(), shapes.at(static_cast<std::size_t>(layout_)), quote(tensor_.name),
                           tensor_.describe(), advice));
  };
  if (shape_.size() != 3) refuse("reshape it");
  const std::optional<std::int64_t> count = classes();
  if (count ? *count < 1 : fields() != 6) refuse("check 'layout'");
  const bool has_those_labels = stage.has("labels") && std::ssize(stage["labels"].items) == count;
  if (count > std::max(kPlausibleClasses, candidates()) && !has_those_labels)
    refuse(fmt::format("that would be {} classes, so check 'layout', transpose it, or give as many labels", *count));
}

void Head::require_cells(const Stage& stage, const Spec* seen) {
  if (seen == nullptr || seen->rank() < 2)
    stage.fail("a yolox head is relative to the image that the network saw; give that as the second input");
  seen_ = size_of_images(*seen);
  std::int64_t cells = 0;
  for (const std::int64_t stride : kYoloxStrides)
    cells += ceil_div(seen_.width, stride) * ceil_div(seen_.height, stride);
  if (cells == candidates()) return;
  stage.fail(fmt::format("a yolox head for {}x{} pixels has {} candidates, at strides 8, 16 and 32, and {} has {}",
                         seen_.width, seen_.height, cells, quote(tensor_.name), candidates()));
}

Box Head::from_cell(const Box& relative, const Value& position) const {
  std::array<Value, 3> cell;  // Its column, row and stride.
  std::int64_t first = 0;
  for (const std::int64_t stride : kYoloxStrides) {
    const std::int64_t columns = ceil_div(seen_.width, stride);
    const std::array<Value, 3> here = {(position - first) % columns, (position - first) / columns, stride};
    for (std::size_t i = 0; i < cell.size(); ++i) cell.at(i) = select(position >= first, here.at(i), cell.at(i));
    first += columns * ceil_div(seen_.height, stride);
  }
  return {(relative[0] + cell[0]) * cell[2], (relative[1] + cell[1]) * cell[2], call(Op::exp, {relative[2]}) * cell[2],
          call(Op::exp, {relative[3]}) * cell[2]};
}

Candidate Head::operator()(const Value& image, const Value& position) const {
  const auto field = [&](const Value& index) {
    Index at = layout_ == Layout::yolov8 ? Index{index, position} : Index{position, index};
    if (tensor_.rank() == 3) at.insert(at.begin(), image);
    return to_float(tensor_(at));
  };
  const Box box = {field(0), field(1), field(2), field(3)};
  if (layout_ == Layout::boxes) return {box, field(4), field(5)};
  if (layout_ == Layout::yolov8)
    return with_best_class(around_centre(box), fields() - 4, [&](const Value& kind) { return field(kind + 4); });
  return with_best_class(around_centre(layout_ == Layout::yolox ? from_cell(box, position) : box), fields() - 5,
                         [&](const Value& kind) { return field(4) * field(kind + 5); });
}

}  // namespace pipeline_runtime::stages
