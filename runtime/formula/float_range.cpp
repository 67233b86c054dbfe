// Rounding never reverses an order, so an operation's results at the corners bound all others.
#include "runtime/formula/float_range.hpp"

#include <algorithm>

#include "runtime/formula/stencil.hpp"

namespace pipeline_runtime {
namespace {

FloatRange between(std::initializer_list<float> corners) { return {std::min(corners), std::max(corners), false}; }

FloatRange fused(const FloatRange& a, const FloatRange& b, const FloatRange& c) {
  if (!a.is_finite() || !b.is_finite() || !c.is_finite()) return {};
  const auto with = [&](float addend) {
    return between({std::fma(a.low, b.low, addend), std::fma(a.low, b.high, addend), std::fma(a.high, b.low, addend),
                    std::fma(a.high, b.high, addend)});
  };
  return between({with(c.low).low, with(c.high).high});
}

/// A minimum skips NaN, so where one operand may be NaN, the result may be any value of the other.
FloatRange least(const FloatRange& a, const FloatRange& b) {
  const float high = std::max({std::min(a.high, b.high), a.may_be_nan ? b.high : -kInfinity,  //
                               b.may_be_nan ? a.high : -kInfinity});
  return {std::min(a.low, b.low), high, a.may_be_nan && b.may_be_nan};
}

FloatRange negated(const FloatRange& a) { return {-a.high, -a.low, a.may_be_nan}; }

FloatRange of_window(const Node& node) {
  FloatRange sample = to_float(node.operands[0])->float_range;
  if (node.border == Border::zero)
    sample = {std::min(sample.low, 0.0F), std::max(sample.high, 0.0F), sample.may_be_nan};
  if (node.op == Op::tap || node.stencil->reduction != Reduction::dot) return sample;
  if (!sample.is_finite()) return {};
  FloatRange total = between({0});
  for (const Tap& tap : node.stencil->taps) total = fused(between({tap.weight}), sample, total);
  return total;
}

FloatRange bounds_of(const Node& node) {
  const auto operand = [&](std::size_t i) { return node.operands[i]->float_range; };
  const auto of_range = [](Range range) {
    return between({static_cast<float>(range.low), static_cast<float>(range.high)});
  };
  switch (node.op) {
    case Op::constant: return std::isnan(node.real_constant()) ? FloatRange{} : between({node.real_constant()});
    case Op::to_float: return of_range(node.operands[0]->range);
    case Op::within: return of_range(node.bounds);
    case Op::expect: return operand(0);
    case Op::tap:
    case Op::window: return of_window(node);
    case Op::add: return fused(between({1}), operand(1), operand(0));
    case Op::subtract:
      return is_fraction(node) && operand(0).is_finite() ? between({0, 1})
                                                         : fused(between({-1}), operand(1), operand(0));
    case Op::multiply: return fused(operand(0), operand(1), between({0}));
    case Op::fma: return fused(operand(0), operand(1), operand(2));
    case Op::abs: return {0, std::max(-operand(0).low, operand(0).high), operand(0).may_be_nan};
    case Op::min: return least(operand(0), operand(1));
    case Op::max: return negated(least(negated(operand(0)), negated(operand(1))));
    case Op::select:
      return {std::min(operand(1).low, operand(2).low), std::max(operand(1).high, operand(2).high),
              operand(1).may_be_nan || operand(2).may_be_nan};
    case Op::floor: return {std::floor(operand(0).low), std::floor(operand(0).high), operand(0).may_be_nan};
    default: return {};
  }
}

bool keeps_integer(const Node& node) {
  switch (node.op) {
    case Op::constant: return node.real_constant() == std::floor(node.real_constant());
    case Op::to_float:
    case Op::add:
    case Op::subtract:
    case Op::multiply:
    case Op::abs:
    case Op::min:
    case Op::max:
    case Op::select:
      return std::ranges::all_of(node.operands, [](const Value& v) { return !v->real || v->float_range.is_integer; });
    default: return false;
  }
}

}  // namespace

FloatRange float_range_of(const Node& node) {
  FloatRange float_range = bounds_of(node);
  float_range.is_integer = float_range.is_below(kExactInFloat) && keeps_integer(node);
  return float_range;
}

}  // namespace pipeline_runtime
