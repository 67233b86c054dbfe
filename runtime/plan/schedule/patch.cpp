#include <algorithm>
#include <cstdlib>

#include "runtime/plan/limits.hpp"
#include "runtime/plan/pattern.hpp"
#include "runtime/plan/schedule/small_patch.hpp"

namespace pipeline_runtime {
namespace {

/// Registers for the rows that stencils keep.
constexpr double kMaxKeptValues = 128;
/// Eight columns of more rows no longer fit in 80 registers.
constexpr double kMaxKeptRowsOfWidePatch = 7;
/// From here on, a resize gains from wider patches more than it loses by having fewer warps.
constexpr std::int64_t kManyPixelsPerSm = 12'000;

/// Up to here, a resize's rows gain by sharing their columns' weights, and do not run out of registers.
constexpr std::int64_t kMaxWorkOfTallGather = 200;
/// A blend of so many bytes for each pixel waits for memory, which serves small patches better.
constexpr double kManyBlendedBytes = 12;

/// Less is a resize that picks its pixels, whose rows have no sums to share.
constexpr std::int64_t kWorkOfBlend = 40;
/// With fewer times the wanted warps, the last of them take too much of the kernel's time.
constexpr std::int64_t kWavesOfTallBlend = 4;
/// More take seconds to compile.
constexpr int kMaxRowsOfBlend = 12;
constexpr std::int64_t kMaxWorkOfBlend = 2400;

constexpr int kMaxRows = 16;
/// With the halo. More leave the compiler no registers to load ahead.
constexpr int kMaxLoadedRows = 18;
/// Few lanes side by side leave more of them to read along the source's rows.
constexpr int kTransposingLanes = 4;
/// Fewer of its loads are on their way at once.
constexpr double kMemorySlowdownOfStreaming = 1.04;
/// A patch that loads before it computes needs other warps to work meanwhile, and this many threads are too few.
constexpr int kFewThreadsPerSm = 384;
constexpr double kIssueSlowdownOfFewThreads = 1.2;

int choose_columns(const Traits& traits, const Domain& domain, const Target& target) {
  int columns = 4;
  if (traits.gathers) {
    columns =
        traits.bends || traits.blends_many_bytes || domain[0] * domain[1] < kManyPixelsPerSm * target.sm_count ? 2 : 4;
  } else if (traits.widest_pixel <= (traits.step > 1 ? 2 : 3) && !traits.is_heavy && traits.folds == 0 &&
             traits.kept_rows <= kMaxKeptRowsOfWidePatch) {
    columns = traits.kept_rows == 0 && traits.widest_pixel == 1 && traits.work <= 32 ? 16 : 8;
  }
  const auto is_too_much = [&] {
    return columns * traits.kept_rows > kMaxKeptValues || columns * traits.folds > kMaxLoopTotals ||
           columns * traits.work * (1 + 2 * traits.halo.y) > traits.most_work();
  };
  while (columns > 1 && is_too_much()) columns /= 2;
  while (traits.halo.x > 4 * columns) columns *= 2;  // At most a quarter of the lanes are halo.
  return std::min(columns, power_of_two_above(domain[0], kMaxPixelGroup));
}

/// Short is fastest, but a stencil's halo rows are computed twice, and a transpose's rows are its vector loads.
int tallest_patch(const Traits& traits) {
  if (traits.is_heavy) return 4;
  if (traits.halo.y > 0) return std::max(std::min(4 * traits.halo.y, kMaxLoadedRows - 2 * traits.halo.y), 8);
  if (traits.transposes) return traits.widest_pixel == 1 ? kMaxRows : 8;
  if (traits.gathers) return traits.bends || traits.blends_many_bytes || traits.work > kMaxWorkOfTallGather ? 2 : 4;
  return 4;
}

/// With whole periods, each row's weights are constants, and rows share the loads and sums of their source's. That
/// about halves their work. An enlargement gains from two periods: fewer source rows are then summed by two patches.
int rows_in_periods(const Patch& patch, const Traits& traits, const Domain& domain, std::int64_t wanted_warps) {
  const auto whole = static_cast<int>(round_up(patch.rows, traits.period));
  if (!traits.allow(patch.columns, whole - whole / 2)) return patch.rows;
  const bool gains_by_two = traits.enlarges(domain) && traits.work >= kWorkOfBlend && traits.widest_pixel <= kWordBytes;
  const Patch taller{patch.columns, 2 * whole};
  const bool is_short =
      taller.rows <= kMaxRowsOfBlend && taller.columns * taller.rows * traits.unshared_work <= kMaxWorkOfBlend;
  return gains_by_two && is_short && taller.warps(domain) >= kWavesOfTallBlend * wanted_warps ? taller.rows : whole;
}

Patch shape_small_patch(const Traits& traits, const Domain& domain, const Target& target) {
  const std::int64_t wanted_warps = kWantedWarpsPerSm * target.sm_count;
  Patch patch{.columns = choose_columns(traits, domain, target), .shares_planes = traits.shares_planes};
  // A loop or a long formula over a few pixels takes as long as one thread does.
  while (patch.columns > 1 && (traits.folds > 0 || traits.work >= kHeavyWork) && traits.halo.x + traits.halo.y == 0 &&
         patch.warps(domain) < target.sm_count * 4)
    patch.columns /= 2;
  // Where there are too few warps, a narrower patch costs less than one that is mostly halo.
  if (patch.columns == 8 && traits.halo.y > 2 && traits.halo.x <= 4 &&
      Patch{patch.columns, 2 * traits.halo.y}.warps(domain) < wanted_warps)
    patch.columns /= 2;
  if (traits.halo.x > 0) {
    patch.halo_lanes = halo_lanes_for(traits.halo, patch.columns, domain);
  } else {
    patch.lanes_x = power_of_two_above(patch.patches(domain)[0], traits.transposes ? kTransposingLanes : kWarpSize);
  }

  patch.rows = std::min(tallest_patch(traits), power_of_two_above(domain[1], kMaxRows));
  const auto halved = [&] { return power_of_two_above(patch.rows, kMaxRows) / 2; };
  while (patch.rows > 1 && !traits.allow(patch.columns, patch.rows)) patch.rows = halved();
  // Rows stay even, so that a mosaic's or a chroma plane's phase is a constant.
  while (patch.rows > std::max(traits.halo.y, 1) && patch.warps(domain) < wanted_warps)
    patch.rows = traits.halo.y > 0 && patch.rows > 2 ? patch.rows - 2 : halved();
  if (traits.halo.y == 0 && !traits.transposes && patch.rows > 1)
    patch.rows = rows_in_periods(patch, traits, domain, wanted_warps);
  return patch;
}

Schedule with_estimates(Schedule schedule, const Workload& workload, double share, const Subject& subject,
                        const Target& target) {
  const Patch& patch = std::get<Patch>(schedule.shape);
  Work work = workload.of_patch(patch.columns, patch.rows) * share;
  work += work_of_results(subject, patch.columns) * patch.rows;
  work += kStartOfPatch;
  const double rereading = workload.passes_of_patch(patch.rows) * kWarpSize / (kWarpSize - 2 * patch.halo_lanes);
  const double code = workload.code_of_patch(patch.columns, patch.rows) * share;
  const bool waits = !patch.is_streamed && threads_per_sm(schedule.registers) <= kFewThreadsPerSm;
  const Effort effort{.work = work * static_cast<double>(patch.warps(subject.formula.domain)),
                      .longest = work.instructions,
                      .resident = static_cast<double>(threads_per_sm(schedule.registers)) / kWarpSize,
                      .passes = rereading,
                      .store_passes = store_passes(subject, patch.columns),
                      .memory_slowdown = patch.is_streamed ? kMemorySlowdownOfStreaming : 1,
                      .issue_slowdown = (waits ? kIssueSlowdownOfFewThreads : 1) * slowdown_of_code(code)};
  return estimated(std::move(schedule), effort, subject, target);
}

int registers_to_stream(const Patch& patch, const Workload& workload) {
  return kWorkingRegisters + static_cast<int>(workload.totals_of_patch(patch.columns, patch.rows + 2));
}

}  // namespace

std::optional<Schedule> small_patch(const Subject& subject, const Target& target) {
  const Formula& formula = subject.formula;
  Traits traits{.halo = subject.halo};
  for (const auto& [source, reach] : subject.sources) traits.kept_rows += (2 * reach.y + 1) * subject.words_of(source);
  if (traits.halo.x > limits::kHaloX || traits.halo.y > limits::kHaloY || traits.kept_rows > limits::kKeptRows)
    return std::nullopt;
  const std::vector<Formula> cases = split_into_cases(formula);
  for (const Formula& one : cases) add_traits(one, subject.program, traits);
  traits.is_heavy = traits.halo.y == 1 && traits.work >= kHeavyWork && !has_windows(formula);
  traits.blends_many_bytes =
      traits.work >= kHeavyWork && traits.work <= kMaxWorkOfTallGather &&
      static_cast<double>(subject.bytes_read) > kManyBlendedBytes * position_count(formula.domain);
  traits.shares_planes = traits.shares_planes && cases.size() == 1;
  if (!are_alike(cases, subject.program)) traits.work *= std::ssize(cases);

  Patch patch = shape_small_patch(traits, formula.domain, target);
  const Workload workload(subject, formula.roots(), Workload::Neighbours::recomputed);
  // The rows ahead take registers too, and so does staging a row of three channels.
  const auto loaded = static_cast<double>(std::min<std::int64_t>(traits.widest_pixel, 4));
  const auto has_three_channels = [](const Store& store) { return store.channels.size() == 3; };
  const int registers =
      kWorkingRegisters / (std::ranges::any_of(formula.stores, has_three_channels) ? 1 : 2) +
      static_cast<int>((traits.kept_rows + loaded) * patch.columns + workload.totals_of_patch(patch.columns, 1));
  // Where registers are short, the compiler takes longer, and may have to try again.
  const double most_code = threads_per_sm(registers) < kThreadsPerSm[0] ? kMaxCode * 2 / 3 : kMaxCode;
  const double results = work_of_results(subject, patch.columns).instructions;
  while (!subject.sources.empty() && patch.rows > 2 &&
         workload.code_of_patch(patch.columns, patch.rows) + results * patch.rows > most_code) {
    patch.rows -= 2;
  }
  if (subject.frame_rows == FrameRows::any) reshape_for_any_rows(patch, traits, subject, target);
  // Half the blocks have half the accumulators to flush.
  const Schedule schedule{patch, traits.scatters ? 256 : 128, registers};
  return with_estimates(schedule, workload, 1 / static_cast<double>(cases.size()), subject, target);
}

bool can_stream(const Subject& subject) {
  return std::ranges::all_of(subject.sources, [&](const auto& source) {
    return source.second.y == 0 || maps_its_rows(source.first, subject.program);
  });
}

std::vector<Patch> streamed_patches(const Subject& subject, const Workload& workload) {
  const Domain& domain = subject.formula.domain;
  std::vector<Patch> patches;
  for (int columns = domain[0] > 1 ? 2 : 1; columns <= power_of_two_above(domain[0], kMaxPixelGroup); columns *= 2) {
    for (const int rows : {1, 2, 4, 6, 8, 16, 32}) {
      // For a taller window on aligned rows, the estimate favours it wrongly.
      if (rows == 6 && subject.halo.y > 3 && subject.frame_rows == FrameRows::aligned) continue;
      const Patch patch{columns, rows, kWarpSize, halo_lanes_for(subject.halo, columns, domain), false, true};
      if (patch.halo_lanes <= kMaxHaloLanes && registers_to_stream(patch, workload) <= kMaxRegisters &&
          widest_store(subject, columns) <= kMaxStoredBytes && workload.code_of_patch(columns, rows) <= kMaxCode)
        patches.push_back(patch);
    }
  }
  return patches;
}

Schedule schedule_streamed(const Patch& patch, const Workload& workload, const Subject& subject, const Target& target) {
  return with_estimates({.shape = patch, .registers = registers_to_stream(patch, workload)}, workload, 1, subject,
                        target);
}

void add_streamed_patches(const Subject& subject, const Target& target, std::vector<Schedule>& schedules) {
  if (!can_stream(subject)) return;
  const Workload workload(subject, subject.formula.roots(), Workload::Neighbours::recomputed);
  for (const Patch& patch : streamed_patches(subject, workload))
    schedules.push_back(schedule_streamed(patch, workload, subject, target));
}

}  // namespace pipeline_runtime
