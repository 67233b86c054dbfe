#include <fmt/core.h>

#include "stages/network/sliding.hpp"

namespace pipeline_runtime::stages {
namespace {

/// A step of the loop takes a whole window up to this size, and otherwise a row of it.
constexpr std::int64_t kMaxTapsInStep = 25;
constexpr std::int64_t kMaxSide = 255;

Tensor conv2d(Stage& stage) {
  const Tensor& in = feature_maps(stage);
  const int channel_axis = in.rank() - 3;
  const Numbers given = stage.array("weights");
  const std::int64_t groups = stage.integer("groups");
  if (given.shape.size() != 4) stage["weights"].fail("must have four dimensions: [out, in / groups, h, w]");
  const std::int64_t outputs = given.shape[0];
  const std::int64_t per_group = given.shape[1];
  if (per_group * groups != in.shape[channel_axis] || outputs % groups != 0) {
    stage["weights"].fail(
        fmt::format("is {} in {} group(s), which does not fit the {} channels of {}; it must be [out, in / groups, h, "
                    "w], on a planar input",
                    describe(Type::f32, given.shape), groups, in.shape[channel_axis], in.describe()));
  }
  const Size window = {given.shape[3], given.shape[2]};
  if (std::max(window.width, window.height) > kMaxSide)
    stage["weights"].fail(fmt::format("has a window of over {} on a side", kMaxSide));
  const std::int64_t rows_in_step = window.width * window.height <= kMaxTapsInStep ? window.height : 1;
  const std::int64_t taps_in_step = rows_in_step * window.width;
  const std::int64_t steps_in_window = window.height / rows_in_step;
  const std::int64_t steps = per_group * steps_in_window;
  // A step's weights are one row, which starts aligned for vector loads.
  const Tensor weights = stage.table(Type::f32, {outputs * steps, taps_in_step}, given.values);
  const std::vector<double> biases = stage.has("bias") ? stage.array("bias").values : std::vector<double>(outputs);
  if (std::ssize(biases) != outputs)
    stage["bias"].fail(fmt::format("must have {} numbers, one for each output channel", outputs));
  const Tensor bias = stage.table(Type::f32, {outputs}, biases);

  const Sliding sliding(stage, window, stage["stride"].size(), stage["dilation"].size());
  return stage.result(sliding.result(outputs), [&](const Index& at) {
    const Value& output = at[channel_axis];
    return bias({output}) + fold(Op::fold_dot, steps, [&](const Value& step) {
             const Value channel = output / (outputs / groups) * per_group + step / steps_in_window;
             std::vector<Value> terms;
             for (std::int64_t tap = 0; tap < taps_in_step; ++tap) {
               const Sliding::Sample sample =
                   sliding.sample(at, channel, tap % window.width, step % steps_in_window + tap / window.width);
               terms.insert(terms.end(),
                            {weights({output * steps + step, tap}), select(sample.is_inside, sample.value, 0)});
             }
             return terms;
           });
  });
}

}  // namespace

void declare_conv2d(Registry& registry) {
  registry.push_back(
      {.op = "conv2d",
       .help = "ONNX's `Conv` on [C,H,W] or [N,C,H,W].",
       .example = "in: planes, weights: weights.npy, padding: 1",
       .parameters = {parameter::array("weights", "[out, in / groups, h, w]"),
                      parameter::array("bias", "one for each output channel").optional(),
                      parameter::size("stride", "the step between windows").otherwise("1"),
                      padding_parameter("zeros: one number, or [top, left, bottom, right]"),
                      parameter::size("dilation", "the step between taps").otherwise("1").within(1, 1 << 20),
                      parameter::integer("groups", "how many sets of channels are kept apart")
                          .otherwise("1")
                          .within(1, kMaxElements)},
       .lower = conv2d});
}

}  // namespace pipeline_runtime::stages
