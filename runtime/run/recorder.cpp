#include "runtime/run/recorder.hpp"

#include <algorithm>

#include "runtime/plan/dataflow.hpp"

namespace pipeline_runtime {
namespace {

constexpr std::size_t kTimelineFrames = 256;
constexpr std::size_t kMaxSpans = 65'536;

/// For each of a frame's steps, the earlier ones whose results it reads.
std::vector<std::vector<std::size_t>> steps_read(const Plan& plan) {
  const Program& program = plan.program;
  const Dataflow flow(program);
  std::vector<std::vector<std::size_t>> steps(program.inputs.size());
  const auto add_step = [&](const std::vector<TensorId>& tensors) {
    std::set<std::size_t> writers;
    for (const TensorId tensor : tensors) {
      const auto input = std::ranges::find(program.inputs, tensor);
      if (input != program.inputs.end()) writers.insert(input - program.inputs.begin());
      if (const auto& writer = flow.writer[tensor]) writers.insert(plan.first_kernel_step() + *writer);
    }
    steps.emplace_back(writers.begin(), writers.end());
  };
  for (const std::vector<TensorId>& tensors : flow.reads) add_step(tensors);
  for (const TensorId output : program.outputs) add_step({output});
  return steps;
}

std::vector<StepReport> describe_steps(const Plan& plan) {
  const Program& program = plan.program;
  std::vector<StepReport> steps;
  const auto add_copies = [&](const std::vector<TensorId>& tensors, StepReport::Kind kind, int stream) {
    for (const TensorId id : tensors) {
      const TensorEntry& tensor = program.tensors[id];
      steps.push_back({kind, {tensor.name}, stream, static_cast<std::size_t>(tensor.layout().payload_bytes())});
    }
  };
  add_copies(program.inputs, StepReport::Kind::upload, plan.order.streams);
  for (std::size_t index = 0; index < program.kernels.size(); ++index) {
    const Kernel& kernel = program.kernels[index];
    steps.push_back({StepReport::Kind::kernel, program.stage_names(kernel), plan.order.launches[index].stream,
                     static_cast<std::size_t>(program.bytes_moved(kernel))});
  }
  add_copies(program.outputs, StepReport::Kind::download, plan.order.streams + 1);
  for (auto step = steps.begin(); const auto& reads : steps_read(plan)) (step++)->reads = reads;
  return steps;
}

}  // namespace

Recorder::Recorder(const Plan& plan)
    : plan_(plan),
      steps_(plan.step_count()),
      full_frames_(plan.program.shown_outputs),
      traced_frames_(std::min(kTimelineFrames, kMaxSpans / plan.step_count())) {
  timeline_.reserve(traced_frames_ * steps_.size());
}

void Recorder::add_steps(const FrameTimes& times) {
  for (std::size_t step = 0; step < steps_.size(); ++step) {
    const std::optional<StepTime>& time = times.steps[step];
    if (!time) continue;
    steps_[step].add(time->duration_us);
    if (is_tracing()) timeline_.push_back({frames_, step, time->start_us, time->duration_us});
  }
}

void Recorder::count(Clock::time_point submitted, Clock::time_point readable) {
  first_submitted_ = frames_++ == 0 ? submitted : std::min(first_submitted_, submitted);
  last_readable_ = readable;
}

void Recorder::add(Clock::time_point submitted, const FrameTimes& times) {
  add_steps(times);
  const double latency = microseconds(times.readable - submitted);
  latency_.add(latency);
  if (plan_.options.deadline_ms && latency > *plan_.options.deadline_ms * 1e3) ++late_;
  count(submitted, times.readable);
}

void Recorder::add_enqueued(Clock::time_point submitted, const FrameTimes& times) {
  add_steps(times);
  count(submitted, times.readable);
}

void Recorder::add_untimed(Clock::time_point submitted) { count(submitted, Clock::now()); }

Report Recorder::report() const {
  Report report{.frames = frames_,
                .late = late_,
                .latency_us = latency_.summary(),
                .steps = describe_steps(plan_),
                .timeline = timeline_};
  if (frames_ > 0) report.fps = static_cast<double>(frames_) * 1e6 / microseconds(last_readable_ - first_submitted_);
  for (std::size_t step = 0; step < steps_.size(); ++step) report.steps[step].latency_us = steps_[step].summary();
  for (const StageRecord& stage : plan_.program.stages) report.stages.push_back({stage.name, stage.op});
  for (std::size_t kernel = 0; kernel < plan_.program.kernels.size(); ++kernel) {
    for (const std::size_t stage : plan_.program.kernels[kernel].stages) {
      report.stages[stage].steps.push_back(plan_.first_kernel_step() + kernel);
    }
  }
  for (std::size_t i = 0; i < full_frames_.size(); ++i) {
    const TensorEntry& output = plan_.program.tensors[plan_.program.outputs[i]];
    if (output.list) report.lists.push_back({output.name, full_frames_[i]});
  }
  return report;
}

}  // namespace pipeline_runtime
