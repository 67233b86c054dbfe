// A block combines into copies in shared memory where they fit, and adds those to the real accumulators at its end.
#pragma once

#include <optional>
#include <vector>

#include "runtime/plan/schedule/schedule.hpp"

namespace pipeline_runtime::cuda {

struct AccumulatorCopies {
  struct Copy {
    TensorId tensor = 0;
    Combine combine = Combine::add;
    std::int64_t slots = 0;   ///< One more follows, for what is discarded.
    std::int64_t offset = 0;  ///< In shared memory.
    /// Its first slot, if it holds only those that a band of rows is likely to reach, as for a histogram of each tile.
    /// Any other slot is then combined in the accumulator itself.
    std::optional<Value> first;
  };

  std::vector<Copy> copies;
  std::vector<std::optional<std::size_t>> of_scatter;
  std::int64_t start = 0;  ///< In shared memory.
  std::int64_t end = 0;

  [[nodiscard]] bool is_banded() const {
    return std::ranges::any_of(copies, [](const Copy& copy) { return copy.first.has_value(); });
  }
};

/// In shared memory from `start` on. It makes each slot count from the first of its copy.
AccumulatorCopies place_accumulators(Formula& formula, const Schedule& schedule, const Program& program,
                                     std::int64_t start);

}  // namespace pipeline_runtime::cuda
