// What each operation means on single numbers. Constant folding and the CPU back end both compute with these.
// They have no branches that a compiler cannot turn into selects, so loops over them vectorise.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <type_traits>

#include "runtime/formula/value.hpp"

namespace pipeline_runtime::scalar {

using Condition = std::int32_t;

/// Divisors are positive. Only lanes that nobody reads can hold another.
template <class T>
constexpr T floor_divide(T a, T b) {
  b = std::max<T>(b, 1);
  if constexpr (sizeof(T) == sizeof(std::int32_t)) {
    return static_cast<T>(std::floor(static_cast<double>(a) / b));  // Exact, and CPUs have vectors for it.
  } else {
    return a / b - (a % b < 0 ? 1 : 0);
  }
}

template <class T>
constexpr T floor_remainder(T a, T b) {
  return a - floor_divide(a, b) * std::max<T>(b, 1);
}

/// Of floats, it skips NaN. Two that are equal differ at most in a zero's sign, which either passes on.
template <class T>
T least(T a, T b) {
  const T smaller = a < b ? a : b;
  if constexpr (std::is_integral_v<T>) {
    return smaller;
  } else {
    const std::int32_t sign = a == b ? std::bit_cast<std::int32_t>(a) : 0;
    return std::bit_cast<T>(std::bit_cast<std::int32_t>(std::isnan(b) ? a : smaller) | sign);
  }
}

template <class T>
T greatest(T a, T b) {
  const T larger = a > b ? a : b;
  if constexpr (std::is_integral_v<T>) {
    return larger;
  } else {
    const std::int32_t sign = a == b ? std::bit_cast<std::int32_t>(a) : -1;
    return std::bit_cast<T>(std::bit_cast<std::int32_t>(std::isnan(b) ? a : larger) & sign);
  }
}

inline std::int32_t to_i32(float x) {
  const float number = std::isnan(x) ? 0 : std::nearbyint(x);
  const float above = number < -0x1p31F ? -0x1p31F : number;
  const auto integer = static_cast<std::int32_t>(above < 0x1p31F ? above : 0);
  return above < 0x1p31F ? integer : INT32_MAX;
}

inline std::int64_t to_u32(float x) {
  return x > 0 ? std::min<std::int64_t>(std::llrint(std::min(x, 0x1p32F)), UINT32_MAX) : 0;
}

inline std::int64_t map_through_border(std::int64_t index, std::int64_t extent, Border border) {
  if (border == Border::wrap) return floor_remainder(index, extent);
  if (border == Border::clamp || border == Border::zero) return std::clamp<std::int64_t>(index, 0, extent - 1);
  const std::int64_t period = border == Border::mirror ? 2 * extent - 2 : 2 * extent;
  const std::int64_t phase = floor_remainder(index, period);
  return std::min(phase, period - phase - (border == Border::mirror ? 0 : 1));
}

/// Calls `visit` with the function of an operation that integers and floats do not share.
template <class T, class Visitor>
auto with_own_function(Op op, Visitor&& visit) {
  if constexpr (std::is_integral_v<T>) {
    switch (op) {
      case Op::divide: return visit([](T a, T b) { return floor_divide(a, b); });
      case Op::remainder: return visit([](T a, T b) { return floor_remainder(a, b); });
      case Op::both: return visit([](T a, T b) { return a & b; });
      case Op::either: return visit([](T a, T b) { return a | b; });
      case Op::to_float: return visit([](T a) { return static_cast<float>(a); });
      case Op::from_bits: return visit([](T a) { return std::bit_cast<float>(static_cast<std::int32_t>(a)); });
      default: break;
    }
  } else {
    switch (op) {
      case Op::divide: return visit([](T a, T b) { return a / b; });
      case Op::remainder: return visit([](T a, T b) { return std::fmod(a, b); });
      case Op::fma: return visit([](T a, T b, T c) { return std::fma(a, b, c); });
      case Op::to_i32: return visit([](T a) { return to_i32(a); });
      case Op::to_u32: return visit([](T a) { return to_u32(a); });
      case Op::round_to_half: return visit([](T a) { return static_cast<T>(Half(a)); });
      case Op::bits_of: return visit([](T a) { return std::bit_cast<std::int32_t>(a); });
      case Op::floor: return visit([](T a) { return std::floor(a); });
      case Op::round: return visit([](T a) { return std::nearbyint(a); });
      case Op::sqrt: return visit([](T a) { return std::sqrt(a); });
      case Op::exp: return visit([](T a) { return std::exp(a); });
      case Op::log: return visit([](T a) { return std::log(a); });
      case Op::pow: return visit([](T a, T b) { return std::pow(a, b); });
      case Op::tanh: return visit([](T a) { return std::tanh(a); });
      case Op::sin: return visit([](T a) { return std::sin(a); });
      case Op::cos: return visit([](T a) { return std::cos(a); });
      case Op::atan2: return visit([](T a, T b) { return std::atan2(a, b); });
      default: break;
    }
  }
  throw std::logic_error("an operation was given the wrong kind of number");
}

/// Calls `visit` with the function that an arithmetic operation, a condition or a conversion applies to `T`s.
template <class T, class Visitor>
auto with_function(Op op, Visitor&& visit) {
  switch (op) {
    case Op::add: return visit([](T a, T b) { return a + b; });
    case Op::subtract: return visit([](T a, T b) { return a - b; });
    case Op::multiply: return visit([](T a, T b) { return a * b; });
    case Op::abs: return visit([](T a) { return std::abs(+a); });
    case Op::min: return visit([](T a, T b) { return least(a, b); });
    case Op::max: return visit([](T a, T b) { return greatest(a, b); });
    case Op::less: return visit([](T a, T b) -> Condition { return a < b; });
    case Op::less_equal: return visit([](T a, T b) -> Condition { return a <= b; });
    case Op::equal: return visit([](T a, T b) -> Condition { return a == b; });
    case Op::select: return visit([](Condition condition, T a, T b) { return condition != 0 ? a : b; });
    default: return with_own_function<T>(op, visit);
  }
}

}  // namespace pipeline_runtime::scalar
