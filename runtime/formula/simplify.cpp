// Rewrites that never change a byte. Besides saving work, they keep an index in the form `base + constant`, which is
// how the planner sees stencils and how the CUDA generator sees that neighbouring loads share a vector.
#include <optional>
#include <unordered_map>

#include "runtime/formula/math.hpp"
#include "runtime/formula/scalar.hpp"

namespace pipeline_runtime {
namespace {

using Simpler = std::optional<Value>;

template <class T>
Value fold_constants(const Value& value) {
  const auto operand = [&](std::size_t i) -> T {
    if constexpr (std::is_integral_v<T>) {
      return value[i]->number;
    } else {
      return value[i]->real_constant();
    }
  };
  return scalar::with_function<T>(value->op, [&]<class F>(F function) -> Value {
    if constexpr (std::is_invocable_v<F, T>) {
      return function(operand(0));
    } else if constexpr (std::is_invocable_v<F, T, T>) {
      return function(operand(0), operand(1));
    } else {
      return function(operand(0), operand(1), operand(2));
    }
  });
}

Simpler simplify_sum(Op op, const Value& a, const Value& b) {
  const Offset left = split_offset(a);
  const Offset right = split_offset(b);
  const std::int64_t offset = op == Op::add ? left.offset + right.offset : left.offset - right.offset;
  Value base = make_node(op, {left.base, right.base});
  if (right.base == 0) {
    base = left.base;
  } else if (left.base == 0) {
    base = op == Op::add ? right.base : right.base * -1;
  } else if (op == Op::subtract && left.base == right.base) {
    return offset;
  }
  return offset == 0 ? base : make_node(Op::add, {base, offset});
}

Simpler simplify_product(const Value& a, const Value& b) {
  if (a->is_constant()) return b * a;
  if (!b->is_constant()) return std::nullopt;
  if (b == 1) return a;
  if (const Offset sum = split_offset(a); sum.offset != 0) return sum.base * b + sum.offset * b->number;
  if (a->op == Op::multiply && a[1]->is_constant()) return a[0] * (a[1] * b);
  return std::nullopt;
}

Simpler simplify_division(Op op, const Value& a, const Value& b) {
  if (op == Op::remainder && a->range.within({0, b->range.low - 1})) return a;
  if (!b->is_constant()) return std::nullopt;
  if (op == Op::divide && b == 1) return a;
  const Offset sum = split_offset(a);
  if (sum.base->multiple % b->number != 0) return std::nullopt;
  if (op == Op::remainder) return Value(sum.offset) % b;
  if (sum.offset != 0) return sum.base / b + Value(sum.offset) / b;
  if (a->op == Op::multiply && a[1]->is_constant() && a[1]->number % b->number == 0) return a[0] * (a[1] / b);
  return std::nullopt;
}

/// The back ends divide only by positive numbers.
Value divide_by_any(Op op, const Value& a, const Value& b) {
  const auto by_negative = [&] {
    const Value mirrored = make(op, {-a, max(-b, 1)});
    return op == Op::divide ? mirrored : -mirrored;
  };
  if (b->range.high < 0) return by_negative();
  const Value by_positive = make(op, {a, max(b, 1)});
  return b->range.low < 0 ? select(b < 0, by_negative(), by_positive) : by_positive;
}

/// A float that FloatRange::is_integer, computed in integers.
Value as_integer(const Value& value, std::unordered_map<Value, Value>& done) {
  if (!value->real) return value;
  if (value->op == Op::to_float) return value[0];
  if (value->is_constant()) return static_cast<std::int64_t>(value->real_constant());
  if (const auto known = done.find(value); known != done.end()) return known->second;
  std::vector<Value> operands;
  operands.reserve(value->operands.size());
  for (const Value& operand : value->operands) operands.push_back(as_integer(operand, done));
  return done[value] = make(value->op, std::move(operands));
}

/// Neither rounding nor comparing tells -0 from +0, which is all that integers would lose.
Simpler without_floats(const Value& value) {
  if (!std::ranges::all_of(value->operands, [](const Value& v) { return v->real && v->float_range.is_integer; }))
    return std::nullopt;
  std::unordered_map<Value, Value> done;
  const Value first = as_integer(value[0], done);
  return value->op == Op::to_i32 ? first : make(value->op, {first, as_integer(value[1], done)});
}

Simpler simplify_integer(const Value& value) {
  switch (value->op) {
    case Op::within: return value[0]->range.within(value->bounds) ? Simpler(value[0]) : std::nullopt;
    case Op::add:
    case Op::subtract: return simplify_sum(value->op, value[0], value[1]);
    case Op::multiply: return simplify_product(value[0], value[1]);
    case Op::divide:
    case Op::remainder: return simplify_division(value->op, value[0], value[1]);
    case Op::abs: return value[0]->range.low >= 0 ? Simpler(value[0]) : std::nullopt;
    case Op::min:
    case Op::max:
    case Op::both:
    case Op::either: {
      const std::size_t first_if_smaller = value->op == Op::min || value->op == Op::both ? 0 : 1;
      if (value[0] == value[1] || value[0]->range.high <= value[1]->range.low) return value[first_if_smaller];
      if (value[1]->range.high <= value[0]->range.low) return value[1 - first_if_smaller];
      return std::nullopt;
    }
    case Op::border:
      if (value[0]->range.within(value->range)) return value[0];
      if (value[0]->is_constant()) return scalar::map_through_border(value[0]->number, value->number, value->border);
      return std::nullopt;
    case Op::less:
    case Op::less_equal:
    case Op::equal:
    case Op::to_i32: return without_floats(value);
    default: return std::nullopt;
  }
}

Simpler simplify_real(const Value& value) {
  if (value->op == Op::multiply && value[0] == 1.0F) return value[1];
  if ((value->op == Op::multiply || value->op == Op::divide) && value[1] == 1.0F) return value[0];
  if (value->op == Op::fma && value[0] == 1.0F) return value[1] + value[2];
  if ((value->op == Op::min || value->op == Op::max) && !value[0]->float_range.may_be_nan) {
    const FloatRange& kept = value[0]->float_range;
    const FloatRange& limit = value[1]->float_range;
    if (value->op == Op::min ? kept.high < limit.low : kept.low > limit.high) return value[0];
  }
  if (value->op == Op::round_to_half && value[0]->op == Op::round_to_half) return value[0];
  // Converting before the tap converts each pixel once, not once for each neighbour.
  if (value->op == Op::to_float && value[0]->op == Op::tap) {
    return make(Op::tap, {to_float(value[0][0])}, *value[0]);
  }
  return std::nullopt;
}

bool has_only_constants(const Value& value) {
  return std::all_of(value->operands.begin(), value->operands.end(), [](const Value& v) { return v->is_constant(); });
}

}  // namespace

Value make(Op op, std::vector<Value> operands, const Attributes& attributes) {
  if (op == Op::select && operands[0]->is_constant()) return operands[operands[0] == 0 ? 2 : 1];
  if (op == Op::select && operands[1] == operands[2]) return operands[1];
  if (op == Op::tap) {
    const bool moves = attributes.dx != 0 || attributes.dy != 0;
    if (!moves || (operands[0]->varies & kVariesWithPosition) == 0) return operands[0];
  }
  if ((op == Op::expect || op == Op::within) && operands[0]->is_constant()) return operands[0];
  if ((op == Op::divide || op == Op::remainder) && !operands[1]->real && operands[1]->range.low < 1)
    return divide_by_any(op, operands[0], operands[1]);

  const Value value = make_node(op, std::move(operands), attributes);
  if (!value->real && value->range.low == value->range.high) return value->range.low;
  if (op >= Op::add && !is_fold(op) && has_only_constants(value)) {
    return value[0]->real ? fold_constants<float>(value) : fold_constants<std::int64_t>(value);
  }
  return (value->real ? simplify_real(value) : simplify_integer(value)).value_or(value);
}

}  // namespace pipeline_runtime
