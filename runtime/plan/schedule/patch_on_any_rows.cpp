#include "runtime/plan/schedule/small_patch.hpp"

namespace pipeline_runtime {
namespace {

/// A reduction or a histogram of no more work and bytes than these only waits for its loads.
constexpr std::int64_t kTinyWork = 16;
constexpr std::int64_t kTinyResult = 4 << 10;
/// An unaligned run of lanes stores its two ends apart, so it should be long.
constexpr int kFewestLanesOnAnyRows = 16;
/// A transpose of unaligned rows loads a word from each, and its block's warps load the next ones.
constexpr int kRowsOfStackedWarps = 4;
constexpr int kStackedWarps = 4;

/// A thread loads a caller's row in several narrow pieces. Each takes a turn in the L1 cache for every line that the
/// warp's lanes reach, so they should lie close; and it takes more rows to keep as many bytes on their way.
std::pair<int, int> shape_for_unaligned_loads(const Patch& patch, const Traits& traits, const Subject& subject) {
  if (traits.step > 1 && traits.step * static_cast<double>(traits.widest_pixel) == kWordBytes)
    return {std::min(patch.columns, 2), 8};
  if (traits.step > 1 && traits.widest_pixel == 1 && patch.columns > 4) return {patch.columns, 6};
  if (traits.step > 1) return {std::min(patch.columns, 4), std::min(2 * patch.rows, 8)};
  if (traits.gathers) return {patch.columns, patch.rows * (traits.bends && traits.widest_pixel > 2 ? 2 : 1)};
  if (traits.shares_planes && traits.widest_pixel >= kWordBytes && patch.columns == 4) return {2, patch.rows * 5 / 2};
  const bool only_loads = traits.scatters && traits.work <= kTinyWork && subject.bytes_written <= kTinyResult;
  return {patch.columns, patch.rows * (only_loads ? 2 : 1)};
}

}  // namespace

void reshape_for_any_rows(Patch& patch, const Traits& traits, const Subject& subject, const Target& target) {
  const Domain& domain = subject.formula.domain;
  const auto is_unaligned = [&](TensorId id) { return subject.is_bare(id); };
  if (traits.transposes) {
    patch.rows = std::min(patch.rows, kRowsOfStackedWarps);
    // They share the sectors of the source's rows. But a band of an accumulator needs a block's pieces side by side.
    patch.stacked_warps = traits.scatters ? 1 : kStackedWarps;
  } else if (traits.halo.y == 0 && std::ranges::any_of(subject.formula.reads(), is_unaligned)) {
    const auto [columns, rows] = shape_for_unaligned_loads(patch, traits, subject);
    patch.columns = columns;
    if (rows <= domain[1] && traits.allow(columns, rows) &&
        Patch{columns, rows}.warps(domain) >= kWantedWarpsPerSm * target.sm_count)
      patch.rows = rows;
  }
  patch.lanes_x = std::max(patch.lanes_x, power_of_two_above(patch.patches(domain)[0], kFewestLanesOnAnyRows));
}

}  // namespace pipeline_runtime
