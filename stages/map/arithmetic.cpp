#include <fmt/core.h>

#include "stages/map/elementwise.hpp"

namespace pipeline_runtime::stages {
namespace {

Value add(const Value& a, const Value& b, Type /*result*/) { return a + b; }
Value subtract(const Value& a, const Value& b, Type /*result*/) { return a - b; }
Value absdiff(const Value& a, const Value& b, Type /*result*/) { return abs(a - b); }
Value least(const Value& a, const Value& b, Type /*result*/) { return min(a, b); }
Value greatest(const Value& a, const Value& b, Type /*result*/) { return max(a, b); }

Value multiply(const Value& a, const Value& b, Type result) {
  if (!a->is_wide() || !b->is_wide()) return a * b;
  // Two u32 could overflow 64 bits. If even the smaller is over 2^16, every integer type saturates anyway.
  return is_float(result) ? to_float(a) * b : max(a, b) * min(min(a, b), 1 << 16);
}

void require_same_channel_order(const Stage& stage) {
  const Tensor& a = stage.input(0);
  const Tensor& b = stage.input(1);
  if (!a.is(Format::Family::color) || !b.is(Format::Family::color) || a.format->order[0] == b.format->order[0]) return;
  stage.fail(fmt::format("{} is {} and {} is {}, so red would meet {}; convert one with 'color' first", quote(a.name),
                         a.format->name, quote(b.name), b.format->name,
                         a.format->order == "hsv" || b.format->order == "hsv" ? "hue" : "blue"));
}

template <Value (*kCombine)(const Value&, const Value&, Type)>
StageType two_input_map(std::string_view op, std::string_view help) {
  return {.op = op,
          .help = help,
          .example = "in: [gray, before]",
          .min_inputs = 2,
          .max_inputs = 2,
          .lower = [](Stage& stage) {
            require_same_channel_order(stage);
            const Type type = stage.common_type();
            const Definition second = broadcast(stage, stage.input(1), stage.input());
            return map_result(stage, type,
                              [&](const Index& at) { return kCombine(stage.input()(at), second(at), type); });
          }};
}

}  // namespace

void declare_arithmetic(Registry& registry) {
  registry.push_back(two_input_map<add>(
      "add", "`a + b`. The second input broadcasts as in NumPy, and [H,W] applies to every channel."));
  registry.push_back(two_input_map<subtract>("subtract", "`a - b`, broadcast as for `add`."));
  registry.push_back(two_input_map<multiply>("multiply", "`a * b`, broadcast as for `add`."));
  registry.push_back(two_input_map<absdiff>("absdiff", "`abs(a - b)`, broadcast as for `add`."));
  registry.push_back(two_input_map<least>("min", "The lesser of two inputs, broadcast as for `add`. NaN is skipped."));
  registry.push_back(
      two_input_map<greatest>("max", "The greater of two inputs, broadcast as for `add`. NaN is skipped."));
}

}  // namespace pipeline_runtime::stages
