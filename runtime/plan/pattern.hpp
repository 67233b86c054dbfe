// What the planner reads off a formula. It never knows a stage by name.
#pragma once

#include <cstdint>
#include <optional>

#include "runtime/program/program.hpp"

namespace pipeline_runtime {

/// A load at a constant offset from the position being computed; with no offset, a map.
struct Neighbour {
  int dx = 0;
  int dy = 0;
  Border border = Border::zero;
  std::size_t channel = 0;
};

/// Nothing for a gather, and for a border that reads from far away.
std::optional<Neighbour> match_neighbour(const Value& load, const Shape& loaded, const Domain& domain);

inline double position_count(const Domain& domain) {
  return static_cast<double>(element_count({domain.begin(), domain.end()}));
}

/// Whether an index is a small multiple or fraction of x, plus what is the same along a row. Neighbouring pixels' loads
/// then share vectors.
bool follows_x(const Value& index);
/// How far such an index moves from one pixel to the next.
double step_along_x(const Value& index);

/// About how many instructions one operation takes.
std::int64_t instructions_of(const Value& value);
/// Likewise for one position, with each loop counted once.
std::int64_t work_of(const Formula& formula);
bool has_windows(const Formula& formula);
bool has_loops(const Formula& formula);

/// How many values of a column stay in registers while a thread walks down it.
int kept_rows_of(const Formula& formula);

/// Whether its tensors and parameters fit a kernel's argument with room to spare.
bool fits_argument(const Formula& formula);

/// About how many times a formula reads each of a tensor's elements. A halo does not count.
double passes_over(const Formula& formula, TensorId tensor, const Shape& shape);

/// The axis, z or w, that picks between whole computations, as the first axis of a stack does.
std::optional<int> case_axis_of(const Formula& formula);

/// The formula for each position along its case axis, so that none computes what it then discards.
/// Without such an axis, just the formula.
std::vector<Formula> split_into_cases(const Formula& formula);

/// The live parameters that it uses, in the order of their first use.
std::vector<std::int64_t> parameters_of(const Formula& formula);

/// Whether the cases differ only in which tensors and parameters they read, so that one body can serve them all.
bool are_alike(const std::vector<Formula>& cases, const Program& program);

}  // namespace pipeline_runtime
