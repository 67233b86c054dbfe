#include "stages/network/sliding.hpp"

namespace pipeline_runtime::stages {
namespace {

/// A step of the loop takes a row of the window up to this width, and otherwise one element.
constexpr std::int64_t kMaxPooledInStep = 16;

/// One running sum of more elements than this loses too many digits.
constexpr std::int64_t kLongestSum = 1 << 14;

/// Averages each row of a window, and then those averages.
Tensor average_by_rows(Stage& stage, const Sliding& sliding, Size window) {
  const Tensor& in = stage.input();
  const int channel_axis = in.rank() - 3;
  const Spec result = sliding.result(in.shape[channel_axis]);
  const auto mean = [](std::int64_t count, const std::function<Sliding::Sample(const Value&)>& sample) {
    const auto term = [&](const Value& step) {
      const Sliding::Sample s = sample(step);
      return std::vector<Value>{1, select(s.is_inside, s.value, 0)};
    };
    return fold(Op::fold_dot, count, term) /
           fold(Op::fold_sum, count, [&](const Value& step) { return std::vector{sample(step).is_inside}; });
  };
  Spec by_row{.type = Type::f32, .shape = in.shape, .planar = true, .stacked = result.stacked};
  by_row.shape.back() = result.shape.back();
  const Tensor rows = stage.define(by_row, [&](const Index& at) {
    return mean(window.width, [&](const Value& column) { return sliding.sample_along(in, at, 0, column); });
  });
  return stage.result(result, [&](const Index& at) {
    return mean(window.height, [&](const Value& row) { return sliding.sample_along(rows, at, 1, row); });
  });
}

template <bool kAverages>
Tensor pool(Stage& stage) {
  const Tensor& in = feature_maps(stage);
  const int channel_axis = in.rank() - 3;
  const Size window = stage["window"].size();
  const Sliding sliding(stage, window, stage.has("stride") ? stage["stride"].size() : window, {1, 1});
  if (kAverages && window.width * window.height > kLongestSum) return average_by_rows(stage, sliding, window);
  const std::int64_t taps_in_step = window.width <= kMaxPooledInStep ? window.width : 1;
  const std::int64_t steps_in_row = window.width / taps_in_step;
  return stage.result(sliding.result(in.shape[channel_axis]), [&](const Index& at) {
    const auto over_window = [&](Op op, const std::function<Value(const Sliding::Sample&)>& term) {
      return fold(op, window.height * steps_in_row, [&](const Value& step) {
        std::vector<Value> terms;
        for (std::int64_t tap = 0; tap < taps_in_step; ++tap) {
          if (op == Op::fold_dot) terms.emplace_back(1);
          terms.push_back(term(sliding.sample(at, at[channel_axis], step % steps_in_row + tap, step / steps_in_row)));
        }
        return terms;
      });
    };
    if (!kAverages)
      return over_window(Op::fold_max, [](const Sliding::Sample& s) { return select(s.is_inside, s.value, kNaN); });
    return over_window(Op::fold_dot, [](const Sliding::Sample& s) { return select(s.is_inside, s.value, 0); }) /
           over_window(Op::fold_sum, [](const Sliding::Sample& s) { return s.is_inside; });
  });
}

}  // namespace

void declare_pool(Registry& registry) {
  const std::vector<Parameter> parameters = {
      parameter::size("window", "what one result covers").within(1, 1 << 15),
      parameter::size("stride", "the step between windows; the window by default").optional(),
      padding_parameter("one number, or [top, left, bottom, right]; it is never counted")};
  registry.push_back({.op = "max_pool",
                      .help = "ONNX's `MaxPool` on [C,H,W] or [N,C,H,W]. NaN is skipped.",
                      .example = "in: planes, window: 2",
                      .parameters = parameters,
                      .lower = pool<false>});
  registry.push_back({.op = "avg_pool",
                      .help = "ONNX's `AveragePool` on [C,H,W] or [N,C,H,W].",
                      .example = "in: planes, window: 3, stride: 2",
                      .parameters = parameters,
                      .lower = pool<true>});
}

}  // namespace pipeline_runtime::stages
