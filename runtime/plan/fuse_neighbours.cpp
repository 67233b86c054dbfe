#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "runtime/plan/dataflow.hpp"
#include "runtime/plan/limits.hpp"
#include "runtime/plan/passes.hpp"
#include "runtime/plan/pattern.hpp"
#include "runtime/plan/schedule/schedule.hpp"

namespace pipeline_runtime {
namespace {

using Members = std::set<std::size_t>;

/// Why two kernels stay apart; empty if they need not.
using Reason = std::string;

constexpr double kLeastShareSavedBySiblings = 0.1;

Reason limit_passed(const Formula& formula) {
  if (!fits_argument(formula)) return "together they have too many tensors or parameters";
  std::int64_t work = 0;
  for (const Value& value : formula.values()) {
    work += value->op == Op::window ? 1 : instructions_of(value);
    // All of a thread's rows run a loop together, so a halo of rows would multiply its totals.
    if (reach_of(value).y > 0 && value[0]->fold_depth > 0) return "its loop would run again for each row of the halo";
  }
  return work > limits::kWork ? fmt::format("together they pass the limit of {} instructions a pixel", limits::kWork)
                              : "";
}

/// A thread computes its tile's halo again, in every layer. A single window may reach further, since it has no choice.
Reason cpu_limit_passed(Reach halo, Reach apart) {
  if (halo.y > std::max(limits::kCpuHaloY, apart.y))
    return fmt::format("their windows would reach {} rows, and the limit is {}", halo.y, limits::kCpuHaloY);
  if (halo.x > std::max(limits::kCpuHaloX, apart.x))
    return fmt::format("their windows would reach {} columns, and the limit is {}", halo.x, limits::kCpuHaloX);
  return {};
}

/// Kernels start in groups of one, each known by its first member, and merge greedily.
class Fusion {
 public:
  Fusion(Program& program, const Target& target)
      : program_(program),
        target_(target),
        flow_(program),
        group_of_(program.kernels.size()),
        times_(program.kernels.size()) {
    std::iota(group_of_.begin(), group_of_.end(), 0);
    for (const std::size_t kernel : group_of_) groups_.push_back({kernel});
  }

  /// Merges each kernel with the writers of the tensors that `is_wanted` picks, and with their earlier readers.
  void run(const std::function<bool(const TensorEntry&)>& is_wanted) {
    for (std::size_t kernel = 0; kernel < groups_.size(); ++kernel) {
      std::vector<TensorId> reads = flow_.reads[kernel];
      std::erase_if(reads, [&](TensorId tensor) { return !is_wanted(program_.tensors[tensor]); });
      std::ranges::stable_sort(reads, {}, [&](TensorId tensor) { return flow_.writer[tensor]; });
      for (const TensorId tensor : reads) join_writer(kernel, tensor);
      for (const TensorId tensor : reads) join_sibling(kernel, tensor);
    }
    std::vector<Kernel> kernels;
    for (const std::size_t group : sorted_groups()) kernels.push_back(merged(groups_[group]));
    program_.kernels = std::move(kernels);
  }

 private:
  void join_writer(std::size_t kernel, TensorId tensor) {
    const std::optional<std::size_t>& writer = flow_.writer[tensor];
    if (!writer || group_of_[*writer] == group_of_[kernel]) return;
    Kernel& reader = program_.kernels[kernel];
    Reason reason = obstacle(program_.kernels[*writer], reader);
    if (reason.empty() && program_.kernels[*writer].accumulators().contains(tensor))
      reason = "it is complete only when every pixel has been added to it";
    if (reason.empty() && gathers(kernel, tensor)) {
      // Whoever weighed computing it at those positions has said why not.
      reader.boundaries.try_emplace(tensor, "it is read at far or computed positions");
    } else {
      reader.boundaries[tensor] =
          reason.empty() ? try_merging(group_of_[*writer], group_of_[kernel], least_saving(kernel)) : reason;
    }
  }

  void join_sibling(std::size_t kernel, TensorId tensor) {
    const auto own = flow_.readers[tensor].find(kernel);
    if (!target_.is_gpu() || own == flow_.readers[tensor].begin()) return;
    const std::size_t sibling = *std::prev(own);
    if (group_of_[sibling] != group_of_[kernel] &&
        obstacle(program_.kernels[sibling], program_.kernels[kernel]).empty() && !gathers(sibling, tensor) &&
        !gathers(kernel, tensor)) {
      // They would run side by side on two streams, so a launch less is no gain.
      const double apart = time_of(group_of_[sibling]) + time_of(group_of_[kernel]) - 2 * target_.launch_us;
      try_merging(group_of_[sibling], group_of_[kernel], target_.launch_us + kLeastShareSavedBySiblings * apart);
    }
  }

  /// A kernel that began with this iteration of a stage would take in the next ones for little more.
  double least_saving(std::size_t kernel) {
    const auto is_same_stage = [&](std::size_t other) {
      return other < program_.kernels.size() && program_.kernels[other].stages == program_.kernels[kernel].stages &&
             program_.kernels[other].formula() != nullptr && program_.kernels[other].formula()->halo().y > 0;
    };
    const bool repeats = target_.is_gpu() && is_same_stage(kernel - 1) && is_same_stage(kernel + 1);
    return repeats ? time_of(group_of_[kernel]) / 2 : 0;
  }

  static Reason obstacle(const Kernel& first, const Kernel& second) {
    if (first.call() != nullptr || second.call() != nullptr) return "a network or a custom step always runs alone";
    if (first.primitive() != nullptr || second.primitive() != nullptr)
      return "an algorithm such as a sort needs its entire input in memory";
    if (first.island == second.island) return "";
    return first.island == kIslandOfChecks || second.island == kIslandOfChecks
               ? "it checks the parameters that come from tensors, and always runs alone"
               : "fusion is off, or one of them has 'fuse: false'";
  }

  [[nodiscard]] bool gathers(std::size_t kernel, TensorId tensor) const {
    const Formula& formula = *program_.kernels[kernel].formula();
    return std::ranges::any_of(formula.values(), [&](const Value& value) {
      return value->op == Op::load && value->number == tensor &&
             !match_neighbour(value, program_.tensors[tensor].spec.shape, formula.domain);
    });
  }

  Reason try_merging(std::size_t a, std::size_t b, double least_saving_us) {
    if (groups_[a].size() + groups_[b].size() > limits::kMembers)
      return fmt::format("a kernel holds at most {} formulas", limits::kMembers);
    Members both = groups_[a];
    both.insert(groups_[b].begin(), groups_[b].end());
    const std::optional<Formula> formula = combine(both);
    if (!formula) return "they share other tensors too, and not all of those can stay in registers";
    if (Reason limit = limit_passed(*formula); !limit.empty()) return limit;
    if (leaves_and_returns(both)) return "another kernel must run between them";
    const std::size_t first = std::min(a, b);
    if (target_.is_gpu()) {
      const std::optional<Schedule> schedule = choose_schedule(*formula, program_, target_);
      if (!schedule) {
        return fmt::format("together they reach {} columns and {} rows, and no schedule has the room for that",
                           formula->halo().x, formula->halo().y);
      }
      const double apart = time_of(a) + time_of(b);
      if (schedule->microseconds + least_saving_us > apart) {
        return fmt::format("together they would take about {:.1f} us on an {}, and apart {:.1f}",
                           schedule->microseconds, target_.name, apart);
      }
      times_[first] = schedule->microseconds;
    } else {
      Reach apart = combine(groups_[a]).value().halo();
      apart.cover(combine(groups_[b]).value().halo());
      if (Reason limit = cpu_limit_passed(formula->halo(), apart); !limit.empty()) return limit;
    }
    for (const std::size_t member : both) group_of_[member] = first;
    groups_[std::max(a, b)].clear();
    groups_[first] = std::move(both);
    return {};
  }

  double time_of(std::size_t group) {
    std::optional<double>& time = times_[group];
    if (!time) time = choose_schedule(alone(group), program_, target_).value().microseconds;
    return time.value();
  }

  /// With taps for its loads, unless no schedule has room for those.
  [[nodiscard]] Formula alone(std::size_t kernel) const {
    Formula formula = combine({kernel}).value();
    const bool has_room =
        !target_.is_gpu() || kept_rows_of(formula) <= limits::kKeptRows || choose_schedule(formula, program_, target_);
    return has_room ? formula : *program_.kernels[kernel].formula();
  }

  [[nodiscard]] Kernel merged(const Members& members) const {
    Kernel kernel = program_.kernels[*members.begin()];
    if (kernel.formula() != nullptr)
      kernel.body = members.size() == 1 ? alone(*members.begin()) : combine(members).value();
    for (const std::size_t member : members) {
      const Kernel& part = program_.kernels[member];
      kernel.stages.insert(part.stages.begin(), part.stages.end());
      for (const auto& [tensor, reason] : part.boundaries) kernel.boundaries[tensor] = reason;
    }
    return kernel;
  }

  /// The kernels outside `members` that read what they write, up to the kernel `last`.
  [[nodiscard]] Members readers_outside(const Members& members, std::size_t last = SIZE_MAX) const {
    Members readers;
    for (const std::size_t member : members) {
      for (const TensorId tensor : flow_.writes[member]) {
        for (const std::size_t reader : flow_.readers[tensor]) {
          if (reader > last) break;
          if (!members.contains(reader)) readers.insert(reader);
        }
      }
    }
    return readers;
  }

  /// Whether one kernel for all members might have to run both before and after another.
  /// Kernels after the last member are still alone, so nothing leads back from them.
  [[nodiscard]] bool leaves_and_returns(const Members& members) const {
    const std::size_t last = *members.rbegin();
    Members seen;
    std::size_t searched = 0;
    for (Members pending = readers_outside(members, last); !pending.empty();) {
      const std::size_t kernel = pending.extract(pending.begin()).value();
      if (members.contains(kernel) || searched + pending.size() > limits::kSearched) return true;
      if (!seen.insert(group_of_[kernel]).second) continue;
      searched += groups_[group_of_[kernel]].size();
      pending.merge(readers_outside(groups_[group_of_[kernel]], last));
    }
    return false;
  }

  /// One formula for all members, with taps for loads; nothing if one gathers from another.
  [[nodiscard]] std::optional<Formula> combine(const Members& members) const {
    const Domain& domain = program_.kernels[*members.begin()].formula()->domain;
    std::unordered_map<TensorId, std::vector<Value>> computed;
    bool is_possible = true;
    Rewriter with_taps([&](const Value& value) -> std::optional<Value> {
      if (value->op != Op::load) return std::nullopt;
      const Shape& shape = program_.tensors[value->number].spec.shape;
      const std::optional<Neighbour> at = match_neighbour(value, shape, domain);
      const auto& writer = flow_.writer[value->number];
      const bool is_inside = writer && members.contains(*writer);
      if (is_inside && (!at || !computed.contains(value->number))) is_possible = false;
      if (!at || !is_possible) return std::nullopt;
      const Value centre =
          is_inside ? computed[value->number][at->channel]
                    : make(Op::load, Axes(shape).index(position_in(domain), static_cast<int>(at->channel)), *value);
      return make(Op::tap, {centre}, {.dx = at->dx, .dy = at->dy, .border = at->border});
    });

    Formula combined{domain};
    for (const std::size_t member : members) {
      const Formula formula = program_.kernels[member].formula()->transformed(std::ref(with_taps));
      if (!is_possible) return std::nullopt;
      for (const Store& store : formula.stores) {
        computed[store.tensor] = store.channels;
        const Members& readers = flow_.readers[store.tensor];
        const bool stays_inside = std::includes(members.begin(), members.end(), readers.begin(), readers.end());
        if (!stays_inside || program_.tensors[store.tensor].is_kept()) combined.stores.push_back(store);
      }
      combined.scatters.insert(combined.scatters.end(), formula.scatters.begin(), formula.scatters.end());
    }
    return combined;
  }

  /// Each after those that it reads from, and otherwise in the file's order.
  [[nodiscard]] std::vector<std::size_t> sorted_groups() const {
    std::vector<Members> followers(groups_.size());
    std::vector<std::size_t> waiting_for(groups_.size());
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      for (const std::size_t reader : readers_outside(groups_[group])) followers[group].insert(group_of_[reader]);
      for (const std::size_t follower : followers[group]) ++waiting_for[follower];
    }
    Members ready;
    for (std::size_t group = 0; group < groups_.size(); ++group) {
      if (!groups_[group].empty() && waiting_for[group] == 0) ready.insert(group);
    }
    std::vector<std::size_t> order;
    while (!ready.empty()) {
      order.push_back(ready.extract(ready.begin()).value());
      for (const std::size_t follower : followers[order.back()]) {
        if (--waiting_for[follower] == 0) ready.insert(follower);
      }
    }
    return order;
  }

  Program& program_;
  const Target& target_;
  Dataflow flow_;
  std::vector<std::size_t> group_of_;
  std::vector<Members> groups_;
  std::vector<std::optional<double>> times_;  ///< By group, once it has been asked for.
};

}  // namespace

void fuse_neighbours(Program& program, const Target& target) {
  // A stage's own parts first, so that a chain is cut between stages, where tensors are narrowest.
  const auto is_internal = [](const TensorEntry& tensor) { return tensor.is_internal; };
  if (target.is_gpu() && std::ranges::any_of(program.tensors, is_internal)) Fusion(program, target).run(is_internal);
  Fusion(program, target).run([](const TensorEntry&) { return true; });
}

}  // namespace pipeline_runtime
