// What is known about each element type, and how its samples are read and written.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <string_view>

#include "pipeline_runtime/tensor.hpp"

namespace pipeline_runtime {

/// The integers from `low` to `high`, both included.
struct Range {
  std::int64_t low = 0;
  std::int64_t high = 0;

  [[nodiscard]] constexpr bool within(Range other) const { return low >= other.low && high <= other.high; }
};

/// The types that users can name, in the order of Type.
inline constexpr std::array<std::string_view, 8> kTypeNames = {"u8", "i8", "u16", "i16", "u32", "i32", "f16", "f32"};

constexpr std::string_view name_of(Type type) {
  return type == Type::i64 ? "i64" : kTypeNames.at(static_cast<std::size_t>(type));
}

constexpr bool is_float(Type type) { return type == Type::f16 || type == Type::f32; }

constexpr std::int64_t size_of(Type type) {
  constexpr std::array<std::int64_t, 9> kSizes = {1, 1, 2, 2, 4, 4, 2, 4, 8};
  return kSizes.at(static_cast<std::size_t>(type));
}

constexpr Range range_of(Type type) {
  switch (type) {
    case Type::u8: return {0, UINT8_MAX};
    case Type::i8: return {INT8_MIN, INT8_MAX};
    case Type::u16: return {0, UINT16_MAX};
    case Type::i16: return {INT16_MIN, INT16_MAX};
    case Type::u32: return {0, UINT32_MAX};
    case Type::i32: return {INT32_MIN, INT32_MAX};
    default: return {-INT64_MAX, INT64_MAX};
  }
}

/// An IEEE binary16 number. gcc 11 has no such type on x86.
class Half {
 public:
  Half() = default;

  /// Rounds half to even.
  explicit Half(float value) {
    const auto magnitude = std::bit_cast<std::uint32_t>(value) & 0x7FFF'FFFFU;
    // Adding 0.5 leaves a subnormal's rounded digits at the bottom of the sum.
    const auto subnormal = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - 0x3F00'0000U;
    const auto normal = (magnitude - 0x3800'0000U + 0xFFFU + ((magnitude >> 13U) & 1U)) >> 13U;
    const auto finite = magnitude < 0x3880'0000U ? subnormal : normal;
    const auto beyond = magnitude > 0x7F80'0000U ? 0x7E00U : 0x7C00U;
    const auto sign = (std::bit_cast<std::uint32_t>(value) >> 16U) & 0x8000U;
    bits_ = static_cast<std::uint16_t>(sign | (magnitude < 0x4780'0000U ? finite : beyond));
  }

  operator float() const {
    const std::uint32_t shifted = (bits_ & 0x7FFFU) << 13U;
    const auto finite = std::bit_cast<std::uint32_t>(std::bit_cast<float>(shifted) * 0x1p112F);
    return std::bit_cast<float>(((bits_ & 0x8000U) << 16U) |
                                (shifted < 0x0F80'0000U ? finite : shifted | 0x7F80'0000U));
  }

 private:
  std::uint16_t bits_ = 0;
};

/// Calls `visit` with a value of the C++ type that stores `type`.
template <class Visitor>
decltype(auto) with_storage(Type type, Visitor&& visit) {
  switch (type) {
    case Type::u8: return visit(std::uint8_t{});  // NOLINT(bugprone-branch-clone): the types differ
    case Type::i8: return visit(std::int8_t{});
    case Type::u16: return visit(std::uint16_t{});
    case Type::i16: return visit(std::int16_t{});
    case Type::u32: return visit(std::uint32_t{});
    case Type::i32: return visit(std::int32_t{});
    case Type::f16: return visit(Half{});
    case Type::f32: return visit(float{});
    default: return visit(std::int64_t{});
  }
}

}  // namespace pipeline_runtime
