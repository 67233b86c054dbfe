// A small patch is shaped by rules, from a few traits of its formula.
#pragma once

#include <algorithm>
#include <bit>

#include "runtime/plan/schedule/candidates.hpp"

namespace pipeline_runtime {

/// Operations in a patch, before its pixels share any. See kMaxCode.
inline constexpr std::int64_t kMaxPatchWork = 6000;
/// Registers for the totals of a loop.
inline constexpr int kMaxLoopTotals = 32;
/// With fewer, an SM has too little to do while loads are on their way.
inline constexpr std::int64_t kWantedWarpsPerSm = 12;

inline constexpr std::int64_t kHeavyWork = 80;

struct Traits {
  std::int64_t work = 1;
  std::int64_t unshared_work = 0;  ///< What is left where a resize's rows share their source's.
  double kept_rows = 0;
  int folds = 0;
  Reach halo;
  std::int64_t widest_pixel = 1;  ///< In bytes, of what is loaded and stored along x.
  bool is_heavy = false;          ///< Its halo is a small part of its work.
  bool gathers = false;           ///< Some neighbouring pixels' loads cannot share a vector.
  bool bends = false;             ///< A gather's column differs from row to row.
  double step = 1;                ///< How many pixels apart neighbouring pixels' loads lie, at most.
  int period = 1;                 ///< In rows, of its loads' pattern: 3 for a resize by 3 / 2.
  std::int64_t loaded_rows = 0;   ///< Of any one plane, at most.
  bool blends_many_bytes = false;
  bool transposes = false;
  bool scatters = false;
  bool shares_planes = false;

  /// By a third or more, so that its rows have much to share.
  [[nodiscard]] bool enlarges(const Domain& domain) const { return period > 1 && 4 * loaded_rows <= 3 * domain[1]; }
  /// A gather's pixels share little, so all of its work is written out.
  [[nodiscard]] std::int64_t most_work() const { return gathers ? static_cast<std::int64_t>(kMaxCode) : kMaxPatchWork; }
  /// Whether a patch of this size is short enough, and has the registers for its loops.
  [[nodiscard]] bool allow(int columns, int rows) const {
    return columns * rows * folds <= kMaxLoopTotals && columns * work * (rows + halo.y) <= most_work();
  }
};

/// Of one of a formula's cases.
void add_traits(const Formula& formula, const Program& program, Traits& traits);

/// Changes a patch from the shape for aligned rows to that for a caller's.
void reshape_for_any_rows(Patch& patch, const Traits& traits, const Subject& subject, const Target& target);

inline int power_of_two_above(std::int64_t n, int most) {
  return static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(std::min<std::int64_t>(n, most))));
}

}  // namespace pipeline_runtime
