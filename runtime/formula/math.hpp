// Formulas, written as arithmetic. An integer that meets a float becomes one.
#pragma once

#include <cstdint>
#include <limits>

#include "runtime/formula/value.hpp"

namespace pipeline_runtime {

inline constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
/// Integers up to this size survive a trip through f32.
inline constexpr std::int64_t kExactInFloat = 1 << 24;

Value coordinate(int axis, Range range);

Value operator+(const Value& a, const Value& b);
Value operator-(const Value& a, const Value& b);
Value operator*(const Value& a, const Value& b);
/// Integers round down.
Value operator/(const Value& a, const Value& b);
/// Takes the divisor's sign, as in Python.
Value operator%(const Value& a, const Value& b);
inline Value operator-(const Value& a) { return a * -1; }

Value operator<(const Value& a, const Value& b);
Value operator<=(const Value& a, const Value& b);
inline Value operator>(const Value& a, const Value& b) { return b < a; }
inline Value operator>=(const Value& a, const Value& b) { return b <= a; }
Value equal(const Value& a, const Value& b);
inline Value operator&&(const Value& a, const Value& b) { return make(Op::both, {a, b}); }
inline Value operator||(const Value& a, const Value& b) { return make(Op::either, {a, b}); }
inline Value operator!(const Value& a) { return equal(a, 0); }
Value select(const Value& condition, const Value& if_true, const Value& if_false);
/// `choices[index]`.
Value pick(const Value& index, const std::vector<Value>& choices);

Value min(const Value& a, const Value& b);
Value max(const Value& a, const Value& b);
inline Value clamp(const Value& x, const Value& low, const Value& high) { return min(max(x, low), high); }
inline Value abs(const Value& x) { return make(Op::abs, {x}); }
/// `a * b + c`, rounded once.
Value fma(const Value& a, const Value& b, const Value& c);
/// A function that only floats have, such as Op::sqrt.
Value call(Op function, std::vector<Value> arguments);
inline Value floor(const Value& x) { return call(Op::floor, {x}); }
inline Value sqrt(const Value& x) { return call(Op::sqrt, {x}); }

inline Value is_number(const Value& x) { return x->real ? equal(x, x) : 1; }
inline Value is_finite(const Value& x) { return x->real ? abs(x) < kInfinity : 1; }
inline Value is_inside(const Value& index, std::int64_t extent) { return index >= 0 && index < extent; }

inline Value to_float(const Value& x) { return x->real ? x : make(Op::to_float, {x}); }
/// The value as an element of `type` holds it: rounded half to even and saturated, and 0 for NaN in an integer.
Value cast(const Value& x, Type type);
/// A fixed-point number's integer part, rounded half up.
Value round_fixed(const Value& x, int fraction_bits);

/// `x`, with the hint that it nearly always lies in this range.
inline Value expect(const Value& x, Range usual) {
  return usual.low <= usual.high ? make(Op::expect, {x}, {.bounds = usual}) : x;
}
/// `x`, which is known to lie in this range.
inline Value within(const Value& x, Range known) { return make(Op::within, {x}, {.bounds = known}); }

/// An integer that sorts as the float does, with -0 below +0; and back.
Value order_key(const Value& x);
Value from_order_key(const Value& key);

/// An index, mapped into an axis of `extent` elements.
Value through_border(const Value& index, std::int64_t extent, Border border);
/// An Op::border node as plain arithmetic.
Value expand_border(const Value& mapped);

/// The sum, dot product, least or greatest of the terms, in order. A dot product takes them in pairs.
Value fold_unrolled(Op op, const std::vector<Value>& terms);
/// Likewise for the terms of each of `steps` steps; as a loop, unless it is very short. Folds may nest.
Value fold(Op op, std::int64_t steps, const std::function<std::vector<Value>(const Value& step)>& terms);

}  // namespace pipeline_runtime
