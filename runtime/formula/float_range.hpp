// What is known of a float, as Range is of an integer.
#pragma once

#include <cmath>
#include <limits>

namespace pipeline_runtime {

struct Node;

struct FloatRange {
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  bool may_be_nan = true;
  /// It is made of integers by steps that never round, so integers could compute it too.
  bool is_integer = false;

  [[nodiscard]] bool is_below(float magnitude) const { return !may_be_nan && low > -magnitude && high < magnitude; }
  [[nodiscard]] bool is_finite() const { return is_below(std::numeric_limits<float>::infinity()); }
};

/// From its operands'.
FloatRange float_range_of(const Node& node);

}  // namespace pipeline_runtime
