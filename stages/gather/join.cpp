#include <fmt/core.h>

#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {
namespace {

/// Stacks of stacks multiply, so larger ones keep no geometry.
constexpr std::int64_t kMaxPlacedImages = 1024;

/// The labels that all inputs agree on.
Spec joined_spec(const Stage& stage, const Shape& shape) {
  Spec result = stage.input().rearranged(shape).with_type(stage.common_type());
  for (const Tensor& input : stage.inputs()) {
    if (input.format != result.format) result.format = nullptr;
    result.classes = result.classes && input.classes;
  }
  return result;
}

/// Makes the result a stack, in which each image keeps its own geometry.
void label_as_stack(const Stage& stage, Spec& result) {
  result.stacked = true;
  result.planar = stage.input().planar;
  result.colored = stage.input().colored;
  if (result.shape[0] > kMaxPlacedImages) return;
  for (const Tensor& input : stage.inputs())
    result.geometry.insert(result.geometry.end(), input.geometry.begin(), input.geometry.end());
  if (std::ssize(result.geometry) != result.shape[0]) result.geometry.clear();
}

/// Channels that are joined still lie where they did.
void keep_places(const Spec& first, Spec& result) {
  result.geometry = first.geometry;
  result.map = first.map;
}

[[noreturn]] void refuse_shape(const Stage& stage, const Tensor& other, std::string_view need) {
  stage.fail(fmt::format("{} is {} and {} is {}; they must have the same shape{}", quote(stage.input().name),
                         stage.input().describe(), quote(other.name), other.describe(), need));
}

Tensor stack(Stage& stage) {
  const Tensor& first = stage.input();
  const int axis = stage.axis("axis", first.rank() + 1);
  for (const Tensor& input : stage.inputs()) {
    if (input.shape != first.shape) refuse_shape(stage, input, "");
  }
  Shape shape = first.shape;
  shape.insert(shape.begin() + axis, std::ssize(stage.inputs()));
  Spec result = joined_spec(stage, shape);
  if (axis == 0 && first.rank() >= 2 && !first.stacked) label_as_stack(stage, result);
  if (axis == 2 && first.rank() == 2) keep_places(first, result);
  return stage.result(result, [&](Index at) {
    const Value which = at[axis];
    at.erase(at.begin() + axis);
    std::vector<Value> items;
    for (const Tensor& input : stage.inputs()) items.push_back(cast(input(at), result.type));
    return pick(which, items);
  });
}

Tensor concat(Stage& stage) {
  const Tensor& first = stage.input();
  const int axis = stage.axis("axis", first.rank());
  Shape shape = first.shape;
  std::int64_t length = 0;
  for (const Tensor& input : stage.inputs()) {
    if (input.rank() == first.rank()) length += shape[axis] = input.shape[axis];
    if (input.shape != shape) refuse_shape(stage, input, ", but for the axis that is joined");
  }
  shape[axis] = length;
  Spec result = joined_spec(stage, shape);
  result.planar = first.planar;
  result.stacked = first.stacked;
  result.colored = first.colored;
  if (axis == 0 && first.stacked) label_as_stack(stage, result);
  if (axis == first.channel_axis()) keep_places(first, result);
  return stage.result(result, [&](const Index& at) {
    std::optional<Value> value;
    for (Index source = at; const Tensor& input : stage.inputs()) {
      const Value own = cast(input(source), result.type);
      value = value ? select(source[axis] >= 0, own, *value) : own;
      source[axis] = source[axis] - input.shape[axis];
    }
    return value.value();
  });
}

}  // namespace

void declare_join(Registry& registry) {
  registry.push_back({.op = "stack",
                      .help = "`numpy.stack`. Along axis 0, each image keeps its own transform and camera matrix.",
                      .example = "in: [left, right]",
                      .max_inputs = kMaxStageInputs,
                      .parameters = {parameter::integer("axis", "the new one").otherwise("0")},
                      .lower = stack});
  registry.push_back({.op = "concat",
                      .help = "`numpy.concatenate`.",
                      .example = "in: [left, right], axis: 1",
                      .max_inputs = kMaxStageInputs,
                      .parameters = {parameter::integer("axis", "the one that is joined").otherwise("0")},
                      .lower = concat});
}

}  // namespace pipeline_runtime::stages
