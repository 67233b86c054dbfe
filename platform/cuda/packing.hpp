// Puts narrow elements together into the words that are stored.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "runtime/formula/value.hpp"

namespace pipeline_runtime::cuda {

/// A byte of a 32-bit expression, counted from its low end.
struct ByteOf {
  std::string word;
  std::int64_t index = 0;
};

/// An expression for up to four bytes, picked from where they lie.
std::string pick_bytes(std::span<const ByteOf> bytes);

/// What `value` is the saturation of, if it clamps 32 bits to an unsigned byte.
std::optional<Value> before_saturation(const Value& value);

}  // namespace pipeline_runtime::cuda
