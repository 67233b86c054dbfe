#include "tools/cli/run.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>

#include "platform/io/matching.hpp"
#include "platform/io/standard_output.hpp"
#include "tools/cli/destinations.hpp"
#include "tools/cli/frame_loop.hpp"
#include "tools/cli/memory_rate.hpp"
#include "tools/cli/reports.hpp"
#include "tools/cli/signals.hpp"
#include "tools/cli/thumbnail.hpp"

namespace pipeline_runtime::cli {
namespace {

bool writes_standard_output(const Description& description) {
  return std::ranges::any_of(description.outputs(),
                             [](const OutputDeclaration& output) { return std::ranges::count(output.paths, "-") > 0; });
}

RunReport report_of(const Run& run, const Outcome& outcome, const std::string& name) {
  RunReport report{run.pipeline.report()};
  report.name = name;
  report.outputs = run.pipeline.outputs();
  report.dropped = run.feed.dropped();
  report.age_us = outcome.ages.summary();
  if (run.feed.is_paced) report.late = outcome.ages.late();
  const auto per_frame = [&](Clock::duration all) {
    return std::chrono::duration<double, std::micro>(all).count() / static_cast<double>(report.frames);
  };
  // A resident run writes only after its last frame, which holds no frame up.
  const Clock::duration writing = run.is_resident ? Clock::duration() : outcome.writing;
  if (report.frames > 0) report.bottleneck = find_bottleneck(report, per_frame(outcome.starved), per_frame(writing));
  return report;
}

std::string as_page(const RunReport& report, const Result& last, bool profiles) {
  std::vector<std::string> thumbnails;
  for (std::size_t i = 0; i < std::min(report.outputs.size(), last.outputs().size()); ++i)
    thumbnails.push_back(thumbnail_of(report.outputs[i], last.outputs()[i]));
  return as_html(report, thumbnails, profiles ? measure_memory_rate(report.backend) : std::nullopt);
}

void require_none(const std::set<std::string>& faults, const RunReport& report) {
  const std::map<std::string, std::uint64_t> counts = {
      {"late", report.late}, {"dropped", report.dropped}, {"unmatched", report.unmatched.value_or(0)}};
  std::string found;
  for (const std::string& fault : faults) {
    if (counts.at(fault) > 0)
      found += fmt::format("{} {} frame(s) were {}", found.empty() ? "" : ", and", counts.at(fault), fault);
  }
  if (!found.empty()) throw Error("--fail-on:" + found);
}

}  // namespace

void run_pipeline(const Arguments& arguments, Description description) {
  if (writes_standard_output(description)) io::claim_standard_output();
  Sources sources = open_sources(description, arguments);
  const io::Unmatched unmatched = io::pair_sequences(sources, description.options().sync_ms, give_notice);
  if (arguments.fail_on.contains("late") && !description.options().deadline_ms)
    throw ConfigError("--fail-on late needs a deadline; add --set runtime.deadline_ms=N");
  const std::size_t declared_outputs = description.outputs().size();
  std::optional<Verifier> verifier;
  if (arguments.verify) verifier.emplace(description);
  description.set("runtime.rows", "aligned");  // Every frame comes in the pipeline's own buffers.
  std::vector<std::string> warnings;           // Held back until no mistake is left to be found.
  bool is_loaded = false;
  Pipeline pipeline(description, [&](LogLevel level, const char* text) {
    if (std::string_view(text).starts_with("TensorRT ")) return give_notice(text);  // Progress cannot wait.
    if (level == LogLevel::warning) is_loaded ? give_notice(text) : void(warnings.emplace_back(text));
  });
  Writers writers = check_destinations(arguments, description, sources, pipeline.outputs());
  give_notices(warnings);
  is_loaded = true;
  const std::unique_ptr<Feed> feed = open_feed(std::move(sources), pipeline, description.options(), arguments);

  catch_interruptions();
  Failures failures;
  const Run run{pipeline,          *feed, writers, verifier ? &*verifier : nullptr, failures, description.options(),
                arguments.resident};
  const Outcome outcome = run_frames(run);
  const bool profiles = !arguments.no_profile && !is_interrupted() && !failures.any();
  if (!failures.any()) {
    failures.attempt([&] {
      if (pipeline.report().frames == 0 && !is_interrupted()) throw Error("the source ended before its first frame");
      if (verifier) spdlog::info("{}", verifier->verdict());
      if (profiles) pipeline.profile(outcome.last_inputs);
    });
  }

  RunReport report = report_of(run, outcome, description.name());
  if (unmatched) report.unmatched = *unmatched;
  report.outputs.resize(declared_outputs);
  const std::string ending = io::ending_of(arguments.report);
  if (report.frames > 0) failures.attempt([&] { write_text("-", as_table(report)); });
  if (!arguments.report.empty()) {
    failures.attempt([&] {
      io::write_file(arguments.report, ending == ".html"  ? as_page(report, outcome.last, profiles)
                                       : ending == ".csv" ? as_csv(report)
                                                          : as_json(report));
    });
  }
  if (!arguments.trace.empty()) failures.attempt([&] { io::write_file(arguments.trace, as_trace(report)); });
  failures.attempt([&] { require_none(arguments.fail_on, report); });
  failures.throw_if_any();
}

}  // namespace pipeline_runtime::cli
