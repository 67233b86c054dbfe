#include "stages/detection/ranked.hpp"

#include <fmt/core.h>

namespace pipeline_runtime::stages {

Parameter labels_parameter() {
  return parameter::lines("labels", "the classes' names: a list, or a file with one in each line").optional();
}

std::vector<std::string> labels_for(Stage& stage, std::optional<std::int64_t> classes, std::string_view advice) {
  std::vector<std::string> labels;
  if (!stage.has("labels")) return labels;
  for (const Setting& label : stage["labels"].items) labels.push_back(label.text());
  if (!classes || std::ssize(labels) == *classes) return labels;
  const std::string mismatch = fmt::format("there are {} labels, and {}, which is {}, has {} classes", labels.size(),
                                           quote(stage.input().name), stage.input().describe(), *classes);
  if (std::ssize(labels) < *classes) throw Mistake(stage["labels"].place, mismatch + std::string(advice));
  stage.warn(stage["labels"], mismatch + "; the first line is class 0");
  return labels;
}

void require_rankable(const Stage& stage, std::int64_t candidates) {
  if (candidates <= kMaxCandidates) return;
  stage.fail(fmt::format("{} is {}, with {} candidates for an image; the limit is {}", quote(stage.input().name),
                         stage.input().describe(), candidates, kMaxCandidates));
}

Tensor list_of_kept(Stage& stage, ListSpec list, const Selection& kept,
                    const std::function<std::vector<Value>(const Value& image, const Value& position)>& row) {
  const std::int64_t images = kept.positions.shape[0];
  const std::int64_t most = kept.positions.shape[1];
  if (images == 1) {
    return list_result(stage, std::move(list), most, kept.count, [&](const Value& slot) {
      return row(0, kept.positions({0, slot}));
    });
  }
  if (images * most > kMaxListCapacity)
    stage.fail(fmt::format("{} rows for each of {} images are over the limit of {}", most, images, kMaxListCapacity));
  const Selection slots = compact(stage, stage.define({Type::u8, {images * most}}, [&](const Index& at) {
    return at[0] % most < kept.count({at[0] / most});
  }));
  list.columns.emplace_back("image");
  return list_result(stage, std::move(list), images * most, slots.count, [&](const Value& index) {
    const Value slot = clamp(slots.positions({index}), 0, images * most - 1);
    std::vector<Value> columns = row(slot / most, kept.positions({slot / most, slot % most}));
    columns.push_back(slot / most);
    return columns;
  });
}

}  // namespace pipeline_runtime::stages
