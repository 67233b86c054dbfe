#include <algorithm>
#include <cmath>

#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {
namespace {

/// An integer is above a value exactly when it is above the value's floor.
Value limit_for(Stage& stage, Type type) {
  if (is_float(type)) return stage.live_number("value");
  const Range range = {range_of(type).low - 1, range_of(type).high};
  if (const Tensor* source = stage.source_of("value")) {
    Value value = source->in_order_as({1})({0});
    if (!value->real) return value;
    // NaN is below nothing, and so no element is above it.
    const Value integer = select(value < 0, cast(floor(value), Type::i32), cast(floor(value), Type::u32));
    return select(value < static_cast<double>(range.low + 1), range.low,
                  select(is_number(value), clamp(integer, range.low, range.high), range.high));
  }
  const double value = stage["value"].number();
  return stage.live(static_cast<std::int64_t>(
                        std::clamp(std::floor(value), static_cast<double>(range.low), static_cast<double>(range.high))),
                    range);
}

Tensor threshold(Stage& stage) {
  const Tensor& in = stage.input();
  const Value limit = limit_for(stage, in.type);
  const int above = stage["invert"].flag() ? 0 : 255;
  return stage.result(in.recomputed(Type::u8), [&](const Index& at) {
    return select(in.is_valid(in(at)), select(in(at) > limit, above, 255 - above), stage.integer("invalid"));
  });
}

}  // namespace

void declare_threshold(Registry& registry) {
  registry.push_back(
      {.op = "threshold",
       .help = "255 where `x > value`, else 0, as u8.",
       .example = "in: gray, value: 128",
       .parameters =
           {parameter::number("value", "the limit, in the tensor's own units").or_infinite().live(),
            parameter::flag("invert", "swaps 0 and 255").otherwise("false"),
            parameter::integer("invalid", "the result for NaN and invalid depth").otherwise("0").within(0, 255)},
       .lower = threshold});
}

}  // namespace pipeline_runtime::stages
