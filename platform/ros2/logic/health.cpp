#include "logic/health.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace pipeline_runtime::ros {
namespace {

std::vector<std::string> warnings(const Health& now, const Health& before) {
  std::vector<std::string> found;
  if (now.is_building) found.emplace_back("building the pipeline");
  if (now.report && !now.report->fallback.empty()) found.push_back("fell back to the CPU: " + now.report->fallback);
  for (std::size_t i = 0; i < now.inputs.size(); ++i) {
    const InputHealth& input = now.inputs[i];
    const InputHealth earlier = i < before.inputs.size() ? before.inputs[i] : InputHealth{};
    if (input.reused > earlier.reused) {
      found.push_back(fmt::format("'{}' is late, and its last frame is reused", input.name));
    } else if (input.received == earlier.received) {
      found.push_back(fmt::format("nothing arrives for '{}'", input.name));
    }
    if (input.lost > earlier.lost)
      found.push_back(fmt::format("the middleware lost {} of '{}'", input.lost - earlier.lost, input.name));
    for (const std::string& complaint : {input.complaint, input.camera_complaint}) {
      if (!complaint.empty()) found.push_back(complaint);
    }
  }
  if (!now.pose_complaint.empty()) found.push_back(now.pose_complaint);
  for (std::size_t cause = 0; cause < kDropNames.size(); ++cause) {
    const std::uint64_t count = now.drops[cause] - before.drops[cause];
    if (count > 0) found.push_back(fmt::format("dropped {} ({})", count, kDropNames[cause]));
  }
  const std::uint64_t late_before = before.report && before.builds == now.builds ? before.report->late : 0;
  if (now.report && now.report->late > late_before) {
    found.push_back(fmt::format("{} over the deadline", now.report->late - late_before));
  }
  return found;
}

std::string text_of(const Summary& us) {
  return fmt::format("p50 {:.1f}, p99 {:.1f}, max {:.1f}", us.p50, us.p99, us.max);
}

void add_report(const Report& report, Diagnosis& diagnosis) {
  constexpr std::array kKinds = {"upload", "kernel", "download"};
  auto& values = diagnosis.values;
  diagnosis.hardware = report.board.empty() ? report.device : report.board;
  values.emplace_back("backend", report.backend);
  if (!report.power_mode.empty()) values.emplace_back("power mode", report.power_mode);
  values.emplace_back("late", std::to_string(report.late));
  values.emplace_back("latency (us)", text_of(report.latency_us));
  for (std::size_t i = 0; i < report.steps.size(); ++i) {
    const StepReport& step = report.steps[i];
    if (step.latency_us.count == 0) continue;
    const char* kind = kKinds.at(static_cast<std::size_t>(step.kind));
    values.emplace_back(fmt::format("step {}: {} {} (us)", i, kind, fmt::join(step.stages, ", ")),
                        text_of(step.latency_us));
  }
}

}  // namespace

Diagnosis diagnose(const Health& now, const Health& before) {
  Diagnosis diagnosis;
  std::vector<std::string> remarks = warnings(now, before);
  if (!remarks.empty()) diagnosis.level = Diagnosis::Level::warning;
  if (!now.failure.empty()) {
    diagnosis.level = Diagnosis::Level::error;
    remarks.insert(remarks.begin(), now.failure);
  }
  diagnosis.message = remarks.empty() ? "running" : fmt::format("{}", fmt::join(remarks, "; "));

  const auto add = [&](const std::string& key, std::uint64_t count) {
    diagnosis.values.emplace_back(key, std::to_string(count));
  };
  add("frames", now.frames);
  add("builds", now.builds);
  for (const InputHealth& input : now.inputs) {
    add("received: " + input.name, input.received);
    add("lost: " + input.name, input.lost);
    if (now.inputs.size() > 1) add("reused: " + input.name, input.reused);
  }
  for (std::size_t cause = 0; cause < kDropNames.size(); ++cause) {
    add(fmt::format("dropped: {}", kDropNames[cause]), now.drops[cause]);
  }
  if (now.report) add_report(*now.report, diagnosis);
  return diagnosis;
}

}  // namespace pipeline_runtime::ros
