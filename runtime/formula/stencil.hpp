// What a window computes: which neighbours it reads, and how it combines them. How is left to the planner.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "runtime/formula/math.hpp"

namespace pipeline_runtime {

enum class Reduction : std::uint8_t {
  sum,  ///< Of integers with integer weights, in any order.
  dot,  ///< Of floats, as an fma chain in the order of the taps.
  min,
  max,
  median,  ///< Of integers, over a square with an odd side.
};

struct Tap {
  std::int64_t dx = 0;
  std::int64_t dy = 0;
  std::int64_t dz = 0;
  float weight = 1;
};

/// A distance along x and y, in both directions.
struct Reach {
  int x = 0;
  int y = 0;

  Reach operator+(Reach other) const { return {x + other.x, y + other.y}; }
  void cover(Reach other) { *this = {std::max(x, other.x), std::max(y, other.y)}; }
};

struct Stencil {
  /// Sorts the taps row by row. There must be at least one.
  Stencil(Reduction how, std::vector<Tap> unsorted);

  Reduction reduction;
  std::vector<Tap> taps;
  Range columns;  ///< The least and the greatest dx.
  Range rows;
  Reach reach;
  bool is_run = false;  ///< Its taps weigh the same, and follow one another along one axis.
  Identity identity = extended(kEmptyIdentity, static_cast<std::uint64_t>(reduction));
};

/// The stencil over `source`, as it is around the position being computed. Its taps stay in the plane.
Value window_of(const Value& source, std::shared_ptr<const Stencil> stencil, Border border);

/// How far a tap or a window reads from its own position; nothing for any other value.
Reach reach_of(const Value& value);
inline bool reads_neighbours(const Value& value) { return value->op == Op::tap || value->op == Op::window; }

constexpr Range hull(Range a, Range b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }
/// What a tap or a window on integers may read.
inline Range range_of_samples(const Node& reader) {
  return reader.border == Border::zero ? hull(reader.operands[0]->range, {0, 0}) : reader.operands[0]->range;
}

/// Gives what lies at an offset from a window's centre.
using Sampler = std::function<Value(const Value& dx, const Value& dy, const Value& dz)>;
/// Puts numbers into memory, and gives the way to read one.
using TableMaker = std::function<std::function<Value(const Value& index)>(Type, const std::vector<double>&)>;

/// The stencil as plain arithmetic on samples: written out if it is small, and otherwise as a loop.
std::function<Value(const Sampler&)> spell_out(const std::shared_ptr<const Stencil>& stencil, const TableMaker& tables);
/// Written out, whatever its size.
Value unroll_stencil(const Stencil& stencil, const Sampler& sample);

/// The sum of each value times its weight. Those of equal weight share one multiplication.
template <class Add, class Scale>
Value sum_by_weight(std::vector<std::pair<std::int64_t, Value>> terms, Add add, Scale scale) {
  std::stable_sort(terms.begin(), terms.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  Value total = 0;
  for (auto term = terms.begin(); term != terms.end();) {
    const std::int64_t weight = term->first;
    Value sum = term->second;
    while (++term != terms.end() && term->first == weight) sum = add(sum, term->second);
    total = add(total, scale(sum, weight));
  }
  return total;
}

}  // namespace pipeline_runtime
