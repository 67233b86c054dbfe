#include "runtime/plan/plan.hpp"

#include <bit>

#include "runtime/plan/passes.hpp"

namespace pipeline_runtime {

Plan make_plan(const PipelineFile& file, const Environment& environment, const Target& target) {
  return make_plan(file, link(file, environment), environment, target);
}

Plan make_plan(const PipelineFile& file, const Graph& graph, const Environment& environment, const Target& target) {
  const Options options = read_options(file.runtime);
  Program program = lower(graph, environment, options.fuse);
  prune(program);
  add_parameter_checks(program);
  trim_primitives(program, target);
  check(program);
  mark_inexact(program);
  inline_gathers(program, target);
  prune(program);  // A gather that reads one channel may have left another's tensors unread.
  tabulate(program, target);
  shape_windows(program, target);
  fuse_neighbours(program, target);
  if (options.fuse) keep_maps(program, target);
  check(program);

  std::vector<std::optional<Schedule>> schedules;
  for (const Kernel& kernel : program.kernels) {
    const bool has_one = target.is_gpu() && kernel.formula() != nullptr;
    schedules.push_back(has_one ? choose_schedule(*kernel.formula(), program, target) : std::nullopt);
  }
  LaunchOrder order = order_launches(program, options.streams);
  Arena arena = place_tensors(program, order);
  return {file.name, options, target, std::move(program), std::move(schedules), std::move(order), std::move(arena)};
}

std::int64_t Plan::offset_of(TensorId tensor, std::size_t slot, std::uint64_t frame) const {
  const Role role = program.tensors[tensor].role;
  const std::uint64_t copy = role == Role::state ? frame % 2 : role == Role::next_state ? (frame + 1) % 2 : slot;
  return arena.offset_of(tensor, static_cast<std::int64_t>(copy));
}

const Array* Plan::constant_samples(TensorId tensor) const {
  const std::optional<Array>& contents = program.tensors[tensor].contents;
  return arena.placements[tensor].region == Region::constant && contents ? &*contents : nullptr;
}

std::optional<std::uint32_t> Plan::initial_word(TensorId tensor) const {
  const TensorEntry& entry = program.tensors[tensor];
  if (entry.role != Role::state || arena.placements[tensor].region == Region::none) return std::nullopt;
  const Array& element = entry.contents.value();
  std::array<std::byte, sizeof(std::uint32_t)> bytes{};
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = element.data()[i % element.bytes()];
  return std::bit_cast<std::uint32_t>(bytes);
}

}  // namespace pipeline_runtime
