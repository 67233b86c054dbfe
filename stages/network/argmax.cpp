#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {
namespace {

Tensor argmax(Stage& stage) {
  const Tensor& in = stage.input();
  const int channel_axis = in.rank() >= 3 && !in.is_interleaved() ? in.rank() - 3 : in.rank() - 1;
  const int axis = stage.has("axis") ? stage.axis("axis", in.rank()) : channel_axis;
  const std::int64_t length = in.shape[axis];
  Spec labels{.type = Type::i32, .shape = in.shape, .classes = true, .seen = in.seen};
  labels.shape.erase(labels.shape.begin() + axis);
  if (labels.shape.empty()) labels.shape = {1};
  if (in.rank() >= 3 && (axis == in.channel_axis() || (axis == channel_axis && in.format == nullptr))) {
    labels.stacked = in.rank() == 4;
    labels.map = in.map;
    if (in.stacked == labels.stacked || in.shape[0] == 1) labels.geometry = in.geometry;
  }
  return stage.result(labels, [&](const Index& at) {
    const auto candidate = [&](const Value& step) {
      Index index = at;
      index.insert(index.begin() + axis, step);
      return in(index);
    };
    const Value best = fold(Op::fold_max, length, [&](const Value& step) { return std::vector{candidate(step)}; });
    const Value first = fold(Op::fold_min, length, [&](const Value& step) {
      return std::vector{select(equal(candidate(step), best), step, length)};
    });
    return select(first < length, first, 0);
  });
}

}  // namespace

void declare_argmax(Registry& registry) {
  registry.push_back(
      {.op = "argmax",
       .help = "The first index of the greatest value, as i32 with the axis dropped. NaN is skipped.",
       .example = "in: planes",
       .parameters = {parameter::integer(
                          "axis",
                          "by default a colour image's channels, the C of [C,H,W] or [N,C,H,W], or else the last")
                          .optional()},
       .lower = argmax});
}

}  // namespace pipeline_runtime::stages
