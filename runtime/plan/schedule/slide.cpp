#include <algorithm>

#include "runtime/plan/schedule/candidates.hpp"

namespace pipeline_runtime {
namespace {

/// Its warps drift apart, and then no longer share the memory's pages.
constexpr double kMemorySlowdownOfStrips = 1.25;
/// More leave room for only a short patch, whose rows mostly move from register to register.
constexpr double kMaxKeptWords = 88;
/// In a longer step the borders are a small part, and a second version was measured to be slower.
constexpr double kMaxCodeOfTwoVersions = 1200;
/// The loop's own instructions, and the wait for its loads, which no other work of the warp's can hide.
constexpr Work kStartOfStep = {80, 40, 0};

}  // namespace

std::unordered_map<Value, Ring> rings_of(const Formula& formula) {
  const std::unordered_map<Value, Reach> needs = needs_of(formula.roots());
  std::unordered_map<Value, Ring> rings;
  for (const auto& [source, reach] : tapped_values(formula)) {
    if (reach.y > 0) rings[source] = {needs.at(source).y, needs.at(source).y};
  }
  // A value with a ring is computed at its lead, and any other at each row where it is used.
  std::unordered_map<Value, int> oldest;
  for (const Value& root : formula.roots()) oldest[root] = 0;
  const std::vector<Value> values = formula.values();
  for (auto value = values.rbegin(); value != values.rend(); ++value) {
    int first = oldest.at(*value);
    if (const auto ring = rings.find(*value); ring != rings.end()) {
      ring->second.oldest = first;
      first = ring->second.lead;
    }
    first -= reach_of(*value).y;
    for (const Value& operand : (*value)->operands) {
      int& known = oldest.try_emplace(operand, first).first->second;
      known = std::min(known, first);
    }
  }
  return rings;
}

void add_slides(const Subject& subject, const Target& target, std::vector<Schedule>& schedules) {
  if (subject.halo.y == 0) return;
  const Domain& domain = subject.formula.domain;
  const std::unordered_map<Value, Ring> rings = rings_of(subject.formula);
  const Workload workload(subject, subject.formula.roots(), Workload::Neighbours::kept);
  const double loaded_words =
      static_cast<double>(subject.bytes_read) / 4 / static_cast<double>(domain[0] * domain[1] * domain[2] * domain[3]);
  for (const int columns : {2, 4, 8, 16}) {
    if (columns > static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(domain[0]))) ||
        widest_store(subject, columns) > kMaxStoredBytes)
      break;
    for (const int rows : {2, 4, 8}) {
      const Patch patch{.columns = columns, .rows = rows, .halo_lanes = halo_lanes_for(subject.halo, columns, domain)};
      double kept = 0;
      Work step = workload.of_patch(columns, rows);
      step += work_of_results(subject, columns) * rows;
      step += kStartOfStep;
      for (const auto& [value, ring] : rings) {
        const int depth = ring.lead - ring.oldest;
        kept += depth * columns * subject.words_of(value);
        // A kept row that outlives a step moves to other registers.
        step.instructions += std::max(depth - rows, 0) * columns * subject.words_of(value);
      }
      const int registers =
          kWorkingRegisters + static_cast<int>(kept + (2 + std::min(loaded_words, 4.0) * rows) * columns);
      if (patch.halo_lanes > kMaxHaloLanes || kept > kMaxKeptWords || registers > kMaxRegisters ||
          std::max(step.instructions, workload.code_of_patch(columns, rows)) > kMaxCode) {
        continue;
      }

      const Slide slide{patch, static_cast<int>(ceil_div(2 * subject.halo.y, rows)),
                        static_cast<int>(ceil_div(subject.halo.y, rows)),
                        !workload.has_two_versions() && step.instructions <= kMaxCodeOfTwoVersions};
      const std::int64_t resident = threads_per_sm(registers) / kWarpSize;
      const std::int64_t across = patch.warps_across(domain) * domain[2] * domain[3];
      const std::int64_t down =
          std::max<std::int64_t>(std::min(resident * target.sm_count, slide.most_warps(domain)) / across, 1);
      const auto owned = static_cast<double>(ceil_div(patch.patches(domain)[1], down));
      const double steps = owned + slide.warm_up;
      const Effort effort{.work = step * (steps * static_cast<double>(across * down)),
                          .longest = steps * step.instructions,
                          .resident = static_cast<double>(resident),
                          .passes = steps / owned * kWarpSize / (kWarpSize - 2 * patch.halo_lanes),
                          .store_passes = store_passes(subject, columns),
                          .memory_slowdown = kMemorySlowdownOfStrips};
      schedules.push_back(estimated({.shape = slide, .registers = registers}, effort, subject, target));
    }
  }
}

}  // namespace pipeline_runtime
