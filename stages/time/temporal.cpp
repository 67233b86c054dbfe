#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {
namespace {

constexpr double kDepth16StepsPerMetre = 1000;

Tensor temporal(Stage& stage) {
  const Tensor& in = stage.input();
  const Value alpha = stage.live_number("alpha");
  const double steps = in.is_depth() && in.type == Type::u16 ? kDepth16StepsPerMetre : 1;
  const Value delta = stage.source_of("delta") != nullptr ? stage.live_number("delta") * steps
                                                          : stage.live(stage["delta"].number() * steps);
  // NaN stands for no history: before the first frame, and after an invalid value.
  const Tensor last = stage.state({Type::f32, in.shape}, kNaN);
  const Tensor smoothed = stage.define(last, [&](const Index& at) {
    const Value x = select(in.is_valid(in(at)), in(at), kNaN);
    return select(abs(x - last(at)) <= delta, alpha * x + (1 - alpha) * last(at), x);
  });
  stage.keep(last, smoothed);
  return stage.result(in.recomputed(in.type),
                      [&](const Index& at) { return select(in.is_valid(in(at)), smoothed(at), in(at)); });
}

}  // namespace

void declare_temporal(Registry& registry) {
  registry.push_back(
      {.op = "temporal",
       .help = "`alpha * x + (1 - alpha) * last`, with `last` kept in f32. Just `x` on the first frame, where either "
               "is invalid, or where they differ by more than `delta`.",
       .example = "in: depth, alpha: 0.3, delta: 0.05",
       .parameters = {parameter::number("alpha", "the new frame's share").otherwise("0.4").within(0, 1).live(),
                      parameter::number("delta", "in metres on depth formats, a depth16 step being 1 mm")
                          .otherwise("inf")
                          .or_infinite()
                          .within(0, kInfinity)
                          .live()},
       .lower = temporal});
}

}  // namespace pipeline_runtime::stages
