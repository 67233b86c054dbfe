// One primitive decodes the candidates, another ranks and suppresses them, and a formula maps the kept ones back.
#include <fmt/core.h>

#include <algorithm>

#include "stages/detection/head.hpp"
#include "stages/detection/ranked.hpp"
#include "stages/list/boxes.hpp"

namespace pipeline_runtime::stages {
namespace {

/// The `classes` key, as numbers.
std::vector<double> wanted_classes(const Stage& stage, std::optional<std::int64_t> classes,
                                   const std::vector<std::string>& labels) {
  if (!stage.has("classes")) return {};
  const Words names(labels.begin(), labels.end());
  std::vector<double> wanted;
  for (const Setting& item : stage["classes"].one_or_more()) {
    if (parse_decimal(item.text())) {
      wanted.push_back(static_cast<double>(item.integer({0, classes.value_or(kExactInFloat) - 1})));
      continue;
    }
    if (std::ranges::count(names, item.text()) == 0)
      item.fail(names.empty() ? "is no number; names need 'labels'" : "is no label; " + suggest(item.text(), names));
    for (std::size_t kind = 0; kind < names.size(); ++kind) {
      if (names[kind] == item.text()) wanted.push_back(static_cast<double>(kind));
    }
  }
  return wanted;
}

/// From the pixels that the network saw to those of the pictures that they show, and clipped to those.
class WayBack {
 public:
  WayBack(Stage& stage, const Spec* seen, std::int64_t images) {
    if (seen == nullptr) return;
    if (seen->geometry.empty()) {
      stage.warn(stage["op"],
                 "it is not known where the image that the network saw lies in the pipeline's input, so "
                 "the boxes stay in that image's own pixels");
      return;
    }
    if (std::ssize(seen->geometry) != images) {
      stage.fail(fmt::format("{} is a head for {} image(s), and the network saw {}", quote(stage.input().name), images,
                             seen->geometry.size()));
    }
    std::vector<double> rows;
    for (const Geometry& geometry : seen->geometry) {
      std::ranges::copy(between_edges(geometry.transform), std::back_inserter(rows));
      rows.push_back(static_cast<double>(geometry.picture.width));
      rows.push_back(static_cast<double>(geometry.picture.height));
    }
    table_ = stage.live_table(Type::f32, {images, kEntries + 2}, rows);
    if (const std::optional<Matrix3> from_picture = inverse(seen->geometry[0].transform); from_picture && images == 1) {
      pixels_ = seen->geometry[0].resampled(*from_picture);
      pixels_->transform = kIdentity;
    }
  }

  [[nodiscard]] const std::optional<Geometry>& pixels() const { return pixels_; }

  Box operator()(const Value& image, const Box& seen) const {
    if (!table_) return seen;
    std::vector<Value> entries;
    entries.reserve(kEntries);
    for (int i = 0; i < kEntries; ++i) entries.push_back((*table_)({image, i}));
    Box box = mapped_box(entries, seen);
    for (int i = 0; i < 4; ++i) box.at(i) = clamp(box.at(i), 0.0F, (*table_)({image, kEntries + i % 2}));
    return box;
  }

 private:
  static constexpr int kEntries = 9;

  std::optional<Tensor> table_;  ///< For each image, a matrix, and its picture's width and height.
  std::optional<Geometry> pixels_;
};

Tensor detect(Stage& stage) {
  const bool names_image = stage.inputs().size() > 1;
  const Spec* seen = names_image ? &stage.input(1) : stage.input().seen.get();
  const HeadLayout layout = layout_of_head(stage);
  require_rankable(stage, layout.candidates);
  const std::optional<std::int64_t> classes = layout.classes > 0 ? std::optional(layout.classes) : std::nullopt;
  std::vector<std::string> labels =
      labels_for(stage, classes, "; check 'layout', and cut off mask or keypoint fields with 'slice'");
  const Tensor head = decodable_head(stage, layout, seen);
  const Candidates all =
      decode(stage, head, layout, stage.live_number("score"), wanted_classes(stage, classes, labels));
  const Selection kept =
      suppress_boxes(stage, all, stage.live_number("iou"), stage["agnostic"].flag(), stage.integer("max"));

  const WayBack way_back(stage, seen, layout.images);
  Tensor result =
      list_of_kept(stage, {{"x1", "y1", "x2", "y2", "score", "class"}, std::move(labels), way_back.pixels()}, kept,
                   [&](const Value& image, const Value& position) {
                     const auto edge = [&](int i) { return all.boxes({image, position, i}); };
                     const Box box = way_back(image, {edge(0), edge(1), edge(2), edge(3)});
                     return std::vector{
                         box[0], box[1], box[2], box[3], all.scores({image, position}), all.classes({image, position})};
                   });
  if (names_image) stage.take_origin(result, stage.input(1));
  return result;
}

}  // namespace

void declare_detect(Registry& registry) {
  registry.push_back(
      {.op = "detect",
       .help =
           "Decodes a detector's output and suppresses overlapping boxes. It gives a list `x1 y1 x2 y2 score class` "
           "in the pixels of the pipeline's input. A second input names the image that the network saw.",
       .example = "in: head, layout: yolov8, score: 0.4",
       .max_inputs = 2,
       .yields_to_custom = true,
       .parameters =
           {parameter::word(
                "layout", kHeadLayouts,
                "yolov8 (also YOLO11) is [4+C, N]; yolov5 (also 7) and yolox are [N, 5+C]; boxes is [N, 6]"),
            parameter::number("score", "a candidate's score must be above this").otherwise("0.25").live(),
            parameter::number("iou", "a box that overlaps a better one by more is dropped")
                .otherwise("0.45")
                .within(0, 1)
                .live(),
            parameter::integer("max", "the most boxes for an image").otherwise("300").within(1, kMaxKept),
            parameter::texts("classes", "the only ones to keep, by number or label").optional(),
            parameter::flag("agnostic", "boxes of different classes suppress each other too").otherwise("false"),
            labels_parameter()},
       .lower = detect});
}

}  // namespace pipeline_runtime::stages
