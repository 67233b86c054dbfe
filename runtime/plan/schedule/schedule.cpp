#include "runtime/plan/schedule/schedule.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "runtime/plan/pattern.hpp"
#include "runtime/plan/schedule/candidates.hpp"

namespace pipeline_runtime {
namespace {

/// A warp that has an SM's scheduler to itself still waits for its own results, and for instructions to arrive.
constexpr double kCyclesPerLoneInstruction = 3;
/// With so many warps on an SM, it idles for as long as it works.
constexpr double kWarpsAtHalfPace = 2;
/// The L2 cache's bandwidth over the memory's.
constexpr double kCacheSpeedUp = 2.2;
/// From kHarmlessCode up to kMaxCode, a patch loses up to this share, as measured on an H100.
constexpr double kSlowdownOfMostCode = 0.15;
/// Up to here, a small patch is as fast as the memory, and nothing else is tried.
constexpr std::int64_t kLightWork = 48;

}  // namespace

int threads_per_sm(int registers) {
  const auto* found =
      std::ranges::find_if(kThreadsPerSm, [&](int threads) { return threads * registers <= kRegistersPerSm; });
  return found == kThreadsPerSm.end() ? kThreadsPerSm.back() : *found;
}

int halo_lanes_for(Reach halo, int columns, const Domain& domain) {
  // In an image narrower than the halo, every tap is mapped back into it.
  return static_cast<int>(std::min(ceil_div(halo.x, columns), ceil_div(domain[0], columns)));
}

double slowdown_of_code(double instructions) {
  return 1 + kSlowdownOfMostCode * std::max(instructions - kHarmlessCode, 0.0) / (kMaxCode - kHarmlessCode);
}

Schedule estimated(Schedule schedule, const Effort& effort, const Subject& subject, const Target& target) {
  const auto read = static_cast<double>(subject.bytes_read);
  const auto written = static_cast<double>(subject.bytes_written);
  const double idling = 1 + kWarpsAtHalfPace / effort.resident;
  const double moving = (read + written) / target.bytes_per_us() * effort.memory_slowdown * (3 + idling) / 4;
  const double caching = (read * effort.passes + written * effort.store_passes) / target.bytes_per_us() / kCacheSpeedUp;
  const double issuing =
      effort.work.cycles() * kWarpSize / target.instructions_per_us() * effort.issue_slowdown * idling;
  const double waiting = effort.longest * kCyclesPerLoneInstruction / target.gigahertz / 1e3;
  const auto cube = [](double time) { return time * time * time; };
  schedule.instructions = effort.work.instructions * kWarpSize;
  schedule.passes = effort.passes;
  schedule.waits_for_memory = moving > issuing * effort.memory_slowdown;
  // They overlap, but never fully.
  schedule.microseconds = target.launch_us + std::cbrt(cube(moving) + cube(caching) + cube(issuing) + cube(waiting));
  return schedule;
}

std::optional<Schedule> fastest_of(std::vector<Schedule> schedules) {
  if (schedules.empty()) return std::nullopt;
  return std::move(*std::ranges::min_element(schedules, {}, &Schedule::microseconds));
}

std::vector<Schedule> schedules_for(const Formula& formula, const Program& program, const Target& target) {
  const Subject subject(formula, program);
  std::vector<Schedule> schedules;
  if (std::optional<Schedule> patch = small_patch(subject, target)) schedules.push_back(std::move(*patch));
  const bool is_small =
      !schedules.empty() && subject.halo.x <= 1 && subject.halo.y <= 1 && work_of(formula) <= kLightWork;
  if (subject.sources.empty() || is_small || has_loops(formula) || case_axis_of(formula)) return schedules;
  add_streamed_patches(subject, target, schedules);
  add_slides(subject, target, schedules);
  add_tiles(subject, target, schedules);
  add_tiles_of_patches(subject, target, schedules);
  return schedules;
}

std::optional<Schedule> choose_schedule(const Formula& formula, const Program& program, const Target& target) {
  return fastest_of(schedules_for(formula, program, target));
}

std::string describe(const Schedule& schedule) {
  if (const auto* patch = std::get_if<Patch>(&schedule.shape)) {
    return fmt::format("patch: a thread computes {}x{} pixels{}", patch->columns, patch->rows,
                       patch->is_streamed ? ", and streams its rows" : "");
  }
  if (const auto* slide = std::get_if<Slide>(&schedule.shape)) {
    return fmt::format("slide: a warp walks down a strip, and a thread computes {}x{} pixels at a time",
                       slide->patch.columns, slide->patch.rows);
  }
  const Tile& tile = std::get<Tile>(schedule.shape);
  std::vector<std::string> patches;
  patches.reserve(tile.phases.size());
  for (const Tile::Phase& phase : tile.phases) patches.push_back(fmt::format("{}x{}", phase.columns, phase.rows));
  return fmt::format("tile: {} threads compute {}x{} pixels in {} KiB of shared memory, in patches of {}{}",
                     schedule.threads, tile.width, tile.height, ceil_div(tile.shared_bytes, 1024),
                     fmt::join(patches, " and then "), tile.shuffles() ? " that stream their rows" : "");
}

}  // namespace pipeline_runtime
