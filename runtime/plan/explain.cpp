#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "runtime/plan/dataflow.hpp"
#include "runtime/plan/pattern.hpp"
#include "runtime/plan/plan.hpp"

namespace pipeline_runtime {
namespace {

std::string megabytes(std::int64_t bytes) { return fmt::format("{:.2f} MB", static_cast<double>(bytes) / 1e6); }

std::string explain_tensors(const Plan& plan) {
  const Program& program = plan.program;
  std::vector<bool> runs(program.stages.size());
  for (const Kernel& kernel : program.kernels) {
    for (const std::size_t stage : kernel.stages) runs[stage] = true;
  }
  const auto line = [&](TensorId id, std::string_view op, std::string_view if_absent) {
    const TensorEntry& tensor = program.tensors[id];
    const bool is_absent = plan.arena.placements[id].region == Region::none;
    return fmt::format("  {:<16} {:<14} {:<32} {}\n", tensor.name, op, tensor.spec.describe(),
                       tensor.is_output ? "output"
                       : is_absent      ? if_absent
                                        : "in memory");
  };
  std::string text = "Tensors\n";
  for (const TensorId input : program.inputs) text += line(input, "input", "");
  for (std::size_t stage = 0; stage < program.stages.size(); ++stage) {
    for (const TensorId result : program.stages[stage].results) {
      text += line(result, program.stages[stage].op, runs[stage] ? "fused away" : "not needed");
    }
  }
  return text;
}

std::string explain_kernels(const Plan& plan) {
  const Program& program = plan.program;
  const Dataflow flow(program);
  const auto names = [&](const std::vector<TensorId>& tensors) {
    std::vector<std::string> found;
    found.reserve(tensors.size());
    for (const TensorId tensor : tensors) found.push_back(program.tensors[tensor].name);
    return found.empty() ? "nothing" : fmt::format("{}", fmt::join(found, ", "));
  };
  std::string text = fmt::format("Kernels: {}, on {} stream(s), for {}\n", program.kernels.size(), plan.order.streams,
                                 plan.target.is_gpu() ? fmt::format("sm_{}", plan.target.architecture) : "the CPU");
  for (std::size_t index = 0; index < program.kernels.size(); ++index) {
    const Kernel& kernel = program.kernels[index];
    const LaunchOrder::Launch& launch = plan.order.launches[index];
    text += fmt::format("  kernel {} on stream {}: {}\n", index, launch.stream,
                        fmt::join(program.stage_names(kernel), " + "));
    for (const std::size_t awaited : launch.waits)
      text += fmt::format("    waits for the event after kernel {}\n", awaited);
    text += fmt::format("    reads {}; writes {}{}; {}\n", names(flow.reads[index]), names(flow.writes[index]),
                        kernel.accumulators().empty() ? "" : " (clears its accumulators first)",
                        megabytes(program.bytes_moved(kernel)));
    if (const std::optional<Schedule>& schedule = plan.schedules[index]) {
      text += fmt::format("    {}\n    about {:.0f} instructions a pixel\n", describe(*schedule),
                          schedule->instructions / position_count(kernel.formula()->domain));
    }
    if (const Primitive* primitive = kernel.primitive()) {
      text += fmt::format("    the primitive '{}'{}\n", primitive->name,
                          plan.target.is_gpu() ? fmt::format(", in {} launch(es)", primitive->launches.size()) : "");
    }
    for (const TensorId tensor : flow.reads[index]) {
      const std::optional<std::size_t>& writer = flow.writer[tensor];
      if (!writer) continue;
      text += fmt::format("    is not fused with {} (kernel {}):\n      {}\n", program.tensors[tensor].name, *writer,
                          kernel.boundaries.at(tensor));
    }
  }
  return text;
}

std::string explain_memory(const Plan& plan) {
  const Arena& arena = plan.arena;
  return fmt::format(
      "Memory: {} in one allocation\n  inputs and outputs  {} x {} frames in flight\n  intermediates       {}\n"
      "  constants           {}\n  state               {} x 2\n",
      megabytes(arena.total_bytes(plan.options.in_flight)), megabytes(arena.bytes_of(Region::frame)),
      plan.options.in_flight, megabytes(arena.bytes_of(Region::scratch)), megabytes(arena.bytes_of(Region::constant)),
      megabytes(arena.bytes_of(Region::state)));
}

std::string explain_floors(const Plan& plan) {
  using Times = std::array<double, kJetsons.size()>;
  const auto line = [](const std::string& label, const Times& times, std::string_view limit) {
    return fmt::format("  {:<11}{:>16.1f}{}\n", label, fmt::join(times, ""), limit);
  };
  std::string text =
      "Least time on a Jetson, in us: an estimate from bytes and instructions, at peak rates\n" + std::string(13, ' ');
  for (const Target& board : kJetsons) text += fmt::format("{:>16}", board.name);
  text += "\n";
  Times total{};
  const std::vector<Kernel>& kernels = plan.program.kernels;
  for (std::size_t index = 0; index < kernels.size(); ++index) {
    const auto bytes = static_cast<double>(plan.program.bytes_moved(kernels[index]));
    const double instructions = plan.schedules[index].value_or(Schedule{}).instructions;
    Times times{};
    std::size_t bound_by_bytes = 0;
    for (std::size_t board = 0; board < times.size(); ++board) {
      const double moving = bytes / kJetsons[board].bytes_per_us();
      total[board] += times[board] = std::max(moving, instructions / kJetsons[board].instructions_per_us());
      bound_by_bytes += times[board] == moving ? 1 : 0;
    }
    text += line(fmt::format("kernel {}", index), times,
                 bound_by_bytes == times.size() ? "  by bytes"
                 : bound_by_bytes == 0          ? "  by instructions"
                                                : "  by either");
  }
  return kernels.size() > 1 ? text + line("all", total, "") : text;
}

}  // namespace

void require_memory(const Plan& plan, std::int64_t needed, std::int64_t available) {
  if (needed <= available) return;
  std::multimap<std::int64_t, std::string, std::greater<>> by_size;
  for (std::size_t id = 0; id < plan.program.tensors.size(); ++id) {
    const TensorEntry& tensor = plan.program.tensors[id];
    if (plan.arena.placements[id].region != Region::none) by_size.emplace(tensor.layout().bytes(), tensor.name);
  }
  std::vector<std::string> largest;
  for (const auto& [bytes, name] : by_size) {
    if (largest.size() < 3) largest.push_back(fmt::format("'{}' ({})", name, megabytes(bytes)));
  }
  throw Error(
      fmt::format("the pipeline needs {} of memory, and {} is available; its largest tensors are {}; lower "
                  "runtime.in_flight or the sizes",
                  megabytes(needed), megabytes(available), fmt::join(largest, ", ")));
}

std::string explain(const Plan& plan) {
  return fmt::format("Pipeline {}\n\n{}\n{}\n{}\n{}", quote(plan.name), explain_tensors(plan), explain_kernels(plan),
                     explain_memory(plan), plan.target.is_gpu() ? explain_floors(plan) : "");
}

}  // namespace pipeline_runtime
