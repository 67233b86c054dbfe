// Which values a GPU computes for two neighbouring pixels at once, as the halves of a 32-bit word.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "runtime/formula/formula.hpp"

namespace pipeline_runtime {

/// Up to here, 16-bit integers are ordered as the f16 numbers with their bits, for which Orin has instructions.
inline constexpr std::int64_t kLargestOrderedHalf = 0x7BFF;

/// What makes a range start at 0, if it starts below.
constexpr std::int64_t bias_for(Range range) { return range.low < 0 ? -range.low : 0; }

/// Whether a window is a sum down a column of bytes that is long enough to gain from taking them four at a time.
bool sums_bytes_by_four(const Value& window);

class Pairing {
 public:
  /// Nothing is paired in a formula without neighbours, since unpacking and packing is then all that it would save.
  explicit Pairing(const Formula& formula);

  /// Whether a half can hold it.
  [[nodiscard]] bool fits(const Value& value) const;
  /// Whether it is always computed in pairs, and a single pixel is cut out of those.
  [[nodiscard]] bool is_paired(const Value& value) const { return paired_.contains(value); }
  /// Whether a pair of it is computed from pairs of its operands, where one is wanted.
  [[nodiscard]] bool computes_pairs(const Value& value) const;

 private:
  [[nodiscard]] bool has_paired_form(const Value& value) const;
  [[nodiscard]] bool comes_in_pairs(const Value& value) const;

  bool is_on_;
  std::unordered_set<Value> paired_;
  mutable std::unordered_map<Value, bool> from_pairs_;
};

}  // namespace pipeline_runtime
