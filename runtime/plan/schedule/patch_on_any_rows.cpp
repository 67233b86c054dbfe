#include "runtime/plan/schedule/small_patch.hpp"

namespace pipeline_runtime {
namespace {

/// A reduction or a histogram of no more work and bytes than these only waits for its loads.
constexpr std::int64_t kTinyWork = 16;
constexpr std::int64_t kTinyResult = 4 << 10;
/// An unaligned run of lanes stores its two ends apart, so it should be long.
constexpr int kFewestLanesOnAnyRows = 16;
/// A transpose that no tile suits loads a word from each of the source's rows.
constexpr int kRowsOfTranspose = 4;
/// From here on, a 3x3 stencil of bytes has no instructions to spare for realigning its halo, so it gets less halo.
constexpr std::int64_t kWorkOfBusyStencil = 14;
constexpr int kRowsOfBusyStencil = 12;

/// Columns and rows.
using PatchSize = std::pair<int, int>;

/// A thread loads a caller's row in several narrow pieces. Each takes a turn in the L1 cache for every line that the
/// warp's lanes reach, so they should lie close; and it takes more rows to keep as many bytes on their way.
std::optional<PatchSize> size_for_unaligned_loads(const Patch& patch, const Traits& traits, const Subject& subject) {
  if (traits.step > 1 && traits.step * static_cast<double>(traits.widest_pixel) == kWordBytes)
    return PatchSize{std::min(patch.columns, 2), 8};
  if (traits.step > 1 && traits.widest_pixel == 1 && patch.columns > 4) return PatchSize{patch.columns, 6};
  if (traits.step > 1) return PatchSize{std::min(patch.columns, 4), std::min(2 * patch.rows, 8)};
  if (traits.bends && traits.widest_pixel > 2) return PatchSize{patch.columns, 2 * patch.rows};
  if (traits.gathers) return std::nullopt;
  if (traits.shares_planes && traits.widest_pixel >= kWordBytes && patch.columns == 4)
    return PatchSize{2, patch.rows * 5 / 2};
  if (traits.scatters && traits.work <= kTinyWork && subject.bytes_written <= kTinyResult)
    return PatchSize{patch.columns, 2 * patch.rows};
  return std::nullopt;
}

/// Two runs share a sector, and the memory is slow with one that stays half written. So runs of narrow pixels are wide,
/// and have few rows, which brings their stores close together in time.
std::optional<PatchSize> size_for_unaligned_stores(const Patch& patch, const Traits& traits, const Domain& domain) {
  if (traits.bends || traits.scatters || traits.work >= kHeavyWork) return std::nullopt;
  if (traits.enlarges(domain))
    return traits.widest_pixel <= 2 && patch.columns == 4 ? std::optional(PatchSize{8, patch.rows}) : std::nullopt;
  if (patch.columns < 8 || traits.period > 2) return std::nullopt;
  return PatchSize{kMaxPixelGroup, std::min(patch.rows, 2)};
}

}  // namespace

void reshape_for_any_rows(Patch& patch, const Traits& traits, const Subject& subject, const Target& target) {
  const Domain& domain = subject.formula.domain;
  const auto try_rows = [&](int rows) {
    const bool has_enough_warps = Patch{patch.columns, rows}.warps(domain) >= kWantedWarpsPerSm * target.sm_count;
    if (rows < patch.rows || (rows <= domain[1] && traits.allow(patch.columns, rows) && has_enough_warps))
      patch.rows = rows;
  };
  if (patch.halo_lanes > 0) {
    if (traits.halo.y == 1 && traits.widest_pixel == 1 && traits.work >= kWorkOfBusyStencil && !traits.is_heavy)
      try_rows(kRowsOfBusyStencil);
    return;
  }
  const auto is_unaligned = [&](TensorId id) { return subject.is_bare(id); };
  if (traits.transposes) {
    patch.rows = std::min(patch.rows, kRowsOfTranspose);
  } else if (traits.halo.y == 0 && std::ranges::any_of(subject.formula.reads(), is_unaligned)) {
    std::optional<PatchSize> size = size_for_unaligned_loads(patch, traits, subject);
    if (!size) size = size_for_unaligned_stores(patch, traits, domain);
    if (size) {
      patch.columns = size->first;
      try_rows(size->second);
    }
  }
  patch.lanes_x = std::max(patch.lanes_x, power_of_two_above(patch.patches(domain)[0], kFewestLanesOnAnyRows));
}

}  // namespace pipeline_runtime
