#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {
namespace {

/// Whether a depth lies within `min` and `max`. For depth16 they become whole steps, so that `max: 3` keeps 3000.
std::function<Value(const Value&)> range_gate(Stage& stage, double steps_per_metre) {
  const bool is_metres = stage.input().type == Type::f32;
  if (const bool has_low = stage.source_of("min") != nullptr; has_low || stage.source_of("max") != nullptr) {
    const Value least = stage.live_number("min");
    const Value most = stage.live_number("max");
    stage.check_each_frame(has_low ? "min" : "max", least <= most);
    // The quotient is rounded as the limits were, so a limit keeps its own step.
    return [=](const Value& depth) {
      const Value metres = is_metres ? depth : depth / steps_per_metre;
      return metres >= least && metres <= most;
    };
  }
  const double low = stage["min"].number();
  const double high = stage["max"].number();
  if (low > high) stage["min"].fail("is above 'max'; swap them");
  const auto steps = [&](double count) {
    return stage.live(static_cast<std::int64_t>(std::clamp(count, 0.0, 65536.0)), {0, 65536});
  };
  constexpr double kSlack = 1e-6;
  const Value least = is_metres ? stage.live(low) : steps(std::ceil(low * steps_per_metre - kSlack));
  const Value most = is_metres ? stage.live(high) : steps(std::floor(high * steps_per_metre + kSlack));
  return [=](const Value& depth) { return depth >= least && depth <= most; };
}

Tensor convert_depth(Stage& stage) {
  const Tensor& in = stage.input();
  if (!in.is_depth())
    stage.fail(
        fmt::format("{} is {}, not depth; give it the format depth16 or depth32f", quote(in.name), in.describe()));
  const Format& to = stage["to"].format();
  if (to.family != Format::Family::depth) stage["to"].fail("is not depth; use depth32f or depth16");
  const double steps_per_metre = 1 / stage["unit"].number();
  const auto is_in_range = range_gate(stage, steps_per_metre);
  Tensor result{in.with_type(to.type)};
  result.format = &to;
  return stage.result(result, [&](const Index& at) {
    const Value x = in(at);
    const Value converted = to.type == in.type ? x : to.type == Type::f32 ? x / steps_per_metre : x * steps_per_metre;
    const Value fits = to.type == Type::u16 ? converted < UINT16_MAX + 0.5 : 1;
    return select(in.is_valid(x) && is_in_range(x) && fits, converted, result.invalid());
  });
}

}  // namespace

void declare_convert_depth(Registry& registry) {
  registry.push_back(
      {.op = "convert_depth",
       .help = "Between depth formats. Invalid stays invalid, and what is out of range, or too far for depth16, "
               "becomes invalid.",
       .example = "in: depth, to: depth16, max: 6",
       .parameters =
           {parameter::texts("to", "depth32f or depth16").otherwise("depth32f"),
            parameter::number("unit", "metres in a depth16 step").otherwise("0.001").positive(),
            parameter::number("min", "the nearest depth to keep, in metres").otherwise("0").within(0, kInfinity).live(),
            parameter::number("max", "the furthest depth to keep, in metres")
                .otherwise("inf")
                .or_infinite()
                .within(0, kInfinity)
                .live()},
       .lower = convert_depth});
}

}  // namespace pipeline_runtime::stages
