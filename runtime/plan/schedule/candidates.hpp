// What each kind of schedule offers for a formula, and the estimate that they are compared by.
#pragma once

#include "runtime/plan/schedule/schedule.hpp"
#include "runtime/plan/schedule/stores.hpp"
#include "runtime/plan/schedule/workload.hpp"

namespace pipeline_runtime {

/// Instructions in a kernel. More overflow the instruction cache, and take seconds to compile.
inline constexpr double kMaxCode = 3600;
inline constexpr double kHarmlessCode = 1800;  ///< Up to here, none of it waits for that cache.
/// For addresses, and for the values on their way from one total or kept row to the next.
inline constexpr int kWorkingRegisters = 32;
/// More leave an SM too few warps to hide its loads behind.
inline constexpr int kMaxRegisters = 152;
/// On each side of a warp.
inline constexpr int kMaxHaloLanes = 8;
/// What a thread takes to find its patch.
inline constexpr Work kStartOfPatch = {30, 20, 0};

/// What a kernel's warps do, all told.
struct Effort {
  Work work;                ///< Summed over the warps, as one lane of each does it.
  double longest = 0;       ///< The instructions that one warp runs in turn.
  double resident = 0;      ///< The warps that can work on an SM at once.
  double passes = 1;        ///< Through the L2 cache, over what it reads.
  double store_passes = 1;  ///< Likewise, over what it writes.
  /// What the schedule itself loses, as measured on an H100, of the memory's rate and of the instructions'.
  double memory_slowdown = 1;
  double issue_slowdown = 1;
};

/// Long code is slower than its count of instructions says, and takes more registers than its totals do.
double slowdown_of_code(double instructions);

/// Fills in a schedule's estimates.
Schedule estimated(Schedule schedule, const Effort& effort, const Subject& subject, const Target& target);

std::optional<Schedule> fastest_of(std::vector<Schedule> schedules);

/// The lanes on each side of a warp that only compute what their neighbours need.
int halo_lanes_for(Reach halo, int columns, const Domain& domain);

/// The patch that suits maps, gathers and small stencils; nothing for a formula that reaches too far or keeps too much.
std::optional<Schedule> small_patch(const Subject& subject, const Target& target);
/// Whether all that is read above or below can be loaded there.
bool can_stream(const Subject& subject);
/// Those that fit a thread, for a formula that can stream.
std::vector<Patch> streamed_patches(const Subject& subject, const Workload& workload);
Schedule schedule_streamed(const Patch& patch, const Workload& workload, const Subject& subject, const Target& target);
void add_streamed_patches(const Subject& subject, const Target& target, std::vector<Schedule>& schedules);
void add_slides(const Subject& subject, const Target& target, std::vector<Schedule>& schedules);
void add_tiles(const Subject& subject, const Target& target, std::vector<Schedule>& schedules);
void add_tiles_of_patches(const Subject& subject, const Target& target, std::vector<Schedule>& schedules);
/// In place of a small patch, for unaligned rows; nothing unless it loads across them, and has no stencil or loop.
std::optional<Schedule> tile_of_transpose(const Schedule& small, const Subject& subject, const Target& target);
/// Like the aligned one, but for what a caller's rows make too slow.
std::optional<Schedule> tile_for_any_rows(const Schedule& aligned, const Subject& subject, const Target& target);

/// The rows of a value that a slide has at hand, counted from the top of the patch: it computes those from `lead` on,
/// and keeps those from `oldest` on.
struct Ring {
  int lead = 0;
  int oldest = 0;
};
/// For each value that is read above or below.
std::unordered_map<Value, Ring> rings_of(const Formula& formula);

}  // namespace pipeline_runtime
