// From the schedule for aligned rows to that of a kernel's second version, for a caller's rows.
#include <algorithm>

#include "runtime/plan/pattern.hpp"
#include "runtime/plan/schedule/candidates.hpp"

namespace pipeline_runtime {
namespace {

/// Until a loaded row is aligned, its last piece and its shift take these.
constexpr int kRegistersOfUnalignedRow = 4;
constexpr int kRowsOfLongPatch = 8;
/// A block's loads overlap only with the work of other blocks, so an SM needs many.
constexpr double kFewestTilesPerSm = 8;

/// Realigning makes a long patch longer than the instruction cache, and leaves it no registers to load ahead.
std::optional<Schedule> streamed_if_long(const Patch& small, const Subject& subject, const Target& target) {
  const Formula& formula = subject.formula;
  if (subject.halo.y < 2 || !formula.scatters.empty() || has_loops(formula) || case_axis_of(formula) ||
      !can_stream(subject))
    return std::nullopt;
  const Workload workload(subject, formula.roots(), Workload::Neighbours::recomputed);
  if (workload.code_of_patch(small.columns, small.rows) <= kHarmlessCode) return std::nullopt;
  for (const Patch& patch : streamed_patches(subject, workload)) {
    if (patch.columns == small.columns && patch.rows == std::min(small.rows, kRowsOfLongPatch))
      return schedule_streamed(patch, workload, subject, target);
  }
  return std::nullopt;
}

/// Streaming repeats each load many times, so it may pay to align the rows once, in shared memory.
Schedule streamed_or_in_tile(const Schedule& aligned, const Subject& subject, const Target& target) {
  std::vector<Schedule> schedules;
  add_tiles_of_patches(subject, target, schedules);
  if (const auto* patch = std::get_if<Patch>(&aligned.shape)) {
    std::erase_if(schedules, [&](const Schedule& schedule) {
      const Domain tiles = std::get<Tile>(schedule.shape).tiles(subject.formula.domain);
      return position_count(tiles) < kFewestTilesPerSm * target.sm_count;
    });
    const Workload workload(subject, subject.formula.roots(), Workload::Neighbours::recomputed);
    schedules.push_back(schedule_streamed(*patch, workload, subject, target));
  }
  return fastest_of(std::move(schedules)).value_or(aligned);
}

}  // namespace

Schedule for_any_rows(const Schedule& aligned, const Formula& formula, const Program& program, const Target& target) {
  if (const auto* slide = std::get_if<Slide>(&aligned.shape)) {
    Schedule schedule = aligned;
    schedule.registers = std::min(aligned.registers + kRegistersOfUnalignedRow * slide->patch.rows, kMaxRegisters);
    return schedule;
  }
  const Subject subject(formula, program, FrameRows::any);
  const auto* patch = std::get_if<Patch>(&aligned.shape);
  if (patch != nullptr && !patch->is_streamed) {
    if (std::optional<Schedule> streamed = streamed_if_long(*patch, subject, target)) return std::move(*streamed);
    const Schedule small = small_patch(subject, target).value();
    return tile_of_transpose(small, subject, target).value_or(small);
  }
  if (patch == nullptr && !std::get<Tile>(aligned.shape).shuffles())
    return tile_for_any_rows(aligned, subject, target).value_or(aligned);
  return streamed_or_in_tile(aligned, subject, target);
}

}  // namespace pipeline_runtime
