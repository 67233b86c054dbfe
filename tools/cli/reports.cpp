// The words and figures that the forms of a report share.
#include "tools/cli/reports.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

namespace pipeline_runtime::cli {

std::string title_of(const Report& report, std::size_t step) {
  const StepReport::Kind kind = report.steps[step].kind;
  if (kind != StepReport::Kind::kernel) return name_of(kind);
  return fmt::format("kernel {}",
                     report.steps.begin() + step - std::ranges::find(report.steps, kind, &StepReport::kind));
}

std::string stages_of(const StepReport& step) { return fmt::format("{}", fmt::join(step.stages, " + ")); }

std::string track_of(const StepReport& step) {
  return step.kind == StepReport::Kind::kernel ? fmt::format("stream {}", step.stream) : name_of(step.kind);
}

std::optional<double> rate_of(const StepReport& step) {
  if (step.latency_us.p50 <= 0) return std::nullopt;
  return static_cast<double>(step.bytes) / step.latency_us.p50 / 1e3;
}

std::string time_text(double microseconds) {
  return fmt::format(fmt::runtime(microseconds < 1e4 ? "{:.1f}" : "{:.0f}"), microseconds);
}

std::string machine_of(const Report& report) {
  std::string text = fmt::format("{} ({})", report.device, report.backend);
  if (!report.board.empty()) text += " in " + report.board;
  if (!report.power_mode.empty()) text += ", power mode " + report.power_mode;
  return text;
}

std::string totals_of(const RunReport& report) {
  std::string text = fmt::format("{:.1f} frames a second", report.fps);
  if (report.dropped > 0) text += fmt::format(", {} dropped", report.dropped);
  if (const std::uint64_t skipped = report.unmatched.value_or(0)) text += fmt::format(", {} unmatched", skipped);
  if (report.late > 0) text += fmt::format(", {} late", report.late);
  if (report.bad_parameters > 0) text += fmt::format(", {} with bad parameters", report.bad_parameters);
  text += fmt::format("; {:.1f} MB of {} memory", static_cast<double>(report.device_bytes) / 1e6,
                      report.backend == "cpu" ? "host" : "device");
  if (report.pinned_bytes > 0)
    text += fmt::format(", {:.1f} MB pinned", static_cast<double>(report.pinned_bytes) / 1e6);
  return text;
}

std::string find_bottleneck(const Report& report, double starved_us, double writing_us) {
  constexpr double kStarvedShare = 0.1;
  constexpr double kBusyShare = 1.0 / 3;
  const double frame_us = 1e6 / report.fps;
  const auto taking = [&](double part_us) {
    return fmt::format("{} of each frame's {} us", time_text(std::min(part_us, frame_us)), time_text(frame_us));
  };
  if (starved_us > kStarvedShare * frame_us) return "the source, which is awaited for " + taking(starved_us);

  // A GPU's streams work at the same time, so the busiest sets the pace. The CPU takes its steps in turn.
  const auto cost = [&](const StepReport& step) {
    return step.latency_us.mean * static_cast<double>(step.latency_us.count) / static_cast<double>(report.frames);
  };
  const auto lane = [&](const StepReport& step) { return report.backend == "cpu" ? 0 : step.stream; };
  std::map<int, double> busy;
  for (const StepReport& step : report.steps) busy[lane(step)] += cost(step);
  const auto slowest = std::ranges::max_element(
      report.steps, {}, [&](const StepReport& step) { return std::pair(busy[lane(step)], cost(step)); });
  const std::string step = fmt::format("{} ({}{})", title_of(report, slowest - report.steps.begin()),
                                       slowest->stages[0], slowest->stages.size() > 1 ? " + ..." : "");
  if (std::max(writing_us, busy[lane(*slowest)]) < kBusyShare * frame_us)
    return fmt::format("launches and waits; {} takes only {}", step, taking(cost(*slowest)));
  if (writing_us > busy[lane(*slowest)]) return "writing the outputs, " + taking(writing_us);
  return step + ", " + taking(cost(*slowest));
}

}  // namespace pipeline_runtime::cli
