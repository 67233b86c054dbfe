#include "runtime/run/profile.hpp"

#include "runtime/run/lists.hpp"
#include "runtime/support/statistics.hpp"

namespace pipeline_runtime {
namespace {

constexpr int kMostFrames = 30;
constexpr int kLeastFrames = 3;
constexpr std::chrono::milliseconds kTimeLimit(300);

}  // namespace

std::vector<Summary> time_stages_alone(PipelineFile file, const Environment& environment, const Target& target,
                                       std::unique_ptr<Backend> (*open_backend)(const Plan&),
                                       const std::vector<View>& inputs) {
  file.set("runtime.fuse", "false");
  file.set("runtime.streams", "1");
  file.set("runtime.in_flight", "1");
  Plan plan = make_plan(file, environment, target);
  const std::unique_ptr<Backend> backend = open_backend(plan);
  FrameTimes times{std::vector<std::optional<StepTime>>(plan.step_count())};
  take_list_lengths(inputs, plan.program);
  backend->launch(0, {.inputs = inputs, .download = false});
  backend->finish(0, times);

  // The copies of an iterated stage add up. Unfused, a kernel has one stage.
  std::vector<Statistics> stages(plan.program.stages.size());
  const Clock::time_point deadline = Clock::now() + kTimeLimit;
  for (int frame = 0; frame < kMostFrames && (frame < kLeastFrames || Clock::now() < deadline); ++frame) {
    backend->launch(0, {.download = false});
    backend->finish(0, times);
    std::unordered_map<std::size_t, double> totals;
    for (std::size_t kernel = 0; kernel < plan.program.kernels.size(); ++kernel) {
      totals[*plan.program.kernels[kernel].stages.begin()] +=
          times.steps[plan.first_kernel_step() + kernel].value().duration_us;
    }
    for (const auto& [stage, total] : totals) stages[stage].add(total);
  }
  std::vector<Summary> summaries;
  summaries.reserve(stages.size());
  for (const Statistics& stage : stages) summaries.push_back(stage.summary());
  return summaries;
}

}  // namespace pipeline_runtime
