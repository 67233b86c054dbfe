#pragma once

#include <cstdint>
#include <string>

#include "runtime/config/pipeline_file.hpp"
#include "runtime/plan/arena.hpp"
#include "runtime/plan/schedule/schedule.hpp"
#include "runtime/program/target.hpp"
#include "runtime/stage/environment.hpp"

namespace pipeline_runtime {

struct Graph;

/// All that a back end needs to run a pipeline.
struct Plan {
  std::string name;
  Options options;
  Target target;
  Program program;
  std::vector<std::optional<Schedule>> schedules;  ///< By kernel, for each formula on a GPU.
  LaunchOrder order;
  Arena arena;

  /// A frame's steps are its uploads, its kernels and its downloads, numbered in that order.
  [[nodiscard]] std::size_t first_kernel_step() const { return program.inputs.size(); }
  [[nodiscard]] std::size_t first_download_step() const { return first_kernel_step() + program.kernels.size(); }
  [[nodiscard]] std::size_t step_count() const { return first_download_step() + program.outputs.size(); }

  /// A tensor's place in the arena, for the frame with this number in this slot.
  [[nodiscard]] std::int64_t offset_of(TensorId tensor, std::size_t slot, std::uint64_t frame) const;
  /// Null for any tensor but a constant that is in the arena.
  [[nodiscard]] const Array* constant_samples(TensorId tensor) const;
  /// What every four bytes of a state hold before the first frame; nothing for any other tensor.
  [[nodiscard]] std::optional<std::uint32_t> initial_word(TensorId tensor) const;
};

Plan make_plan(const PipelineFile& file, const Environment& environment, const Target& target);
/// For a file that is linked already.
Plan make_plan(const PipelineFile& file, const Graph& graph, const Environment& environment, const Target& target);

/// Refuses a plan that needs more bytes than a device has, and names its largest tensors.
void require_memory(const Plan& plan, std::int64_t needed, std::int64_t available);

/// The plan as text.
std::string explain(const Plan& plan);
/// The plan in Graphviz's language.
std::string dot(const Plan& plan);
}  // namespace pipeline_runtime
