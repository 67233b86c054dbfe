#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "tools/cli/drawings.hpp"
#include "tools/cli/markup.hpp"

namespace pipeline_runtime::cli {
namespace {

constexpr std::size_t kMostStepsDrawn = 500;

constexpr std::string_view kStyle = R"(
body { font: 15px/1.45 system-ui, sans-serif; color: #1d2329; background: #fff; max-width: 1140px; margin: 2em auto; padding: 0 1em }
h1 { margin: 0 } h2 { font-size: 1.15em; margin: 1.8em 0 .2em } p { margin: .3em 0 }
.note, figcaption, th, .end { color: #5a6570; font-size: 13px; font-weight: normal }
.scrolls { overflow-x: auto }
.upload { --ink: #5f6b78; --tint: #e9edf1 } .download { --ink: #85715a; --tint: #f2ece4 }
.s0 { --ink: #1769aa; --tint: #d8eafa } .s1 { --ink: #c25e00; --tint: #fde6cd } .s2 { --ink: #1b7f5a; --tint: #d5f1e4 }
.s3 { --ink: #a1428c; --tint: #f6def0 } .s4 { --ink: #857400; --tint: #f7f1c4 } .s5 { --ink: #b3353b; --tint: #fbdcdd }
svg text { font: 11.5px monospace; fill: #1d2329 } svg rect { fill: var(--tint); stroke: var(--ink) }
#graph text:first-of-type { fill: var(--ink); font-weight: bold }
.edge { fill: none; stroke: #8b96a1; stroke-width: 1.3 } .grid { stroke: #e2e6ea } .tick { text-anchor: middle; fill: #5a6570 }
table { border-collapse: collapse; width: 100%; font-size: 14px; font-variant-numeric: tabular-nums }
td, th { padding: 3px 8px; border-bottom: 1px solid #e2e6ea; text-align: right; white-space: nowrap }
.words { text-align: left; white-space: normal } td:first-child { color: var(--ink); white-space: nowrap }
.spread { width: 160px; height: 22px; fill: var(--ink); background: var(--tint); vertical-align: middle }
.chart { width: 160px } meter { width: 70px }
figure { display: inline-block; vertical-align: top; margin: .5em 1em .5em 0; width: 264px; overflow-wrap: anywhere }
figure.list { width: auto }
img, .signal { display: block; width: 264px; height: 176px; object-fit: contain; fill: #1769aa; background: #f1f3f5 }
)";

std::string section(std::string_view title, std::string_view note, const std::string& body) {
  return fmt::format("<h2>{}</h2>\n<p class=\"note\">{}</p>\n<div class=\"scrolls\">{}</div>\n", title, note, body);
}

std::string figure_cells(const Summary& time) {
  return fmt::format("<td>{}<td>{}<td>{}<td>{}", time_text(time.p50), time_text(time.p90), time_text(time.p99),
                     time_text(time.max));
}

/// A histogram between its least and its greatest time.
std::string spread_cells(const std::vector<double>& times) {
  if (times.empty()) return "<td><td><td>";
  const auto [least, most] = std::ranges::minmax(times);
  std::vector<double> counts(40);
  for (const double time : times) {
    const double place = most > least ? (time - least) / (most - least) : 0;
    ++counts[std::min(static_cast<std::size_t>(place * static_cast<double>(counts.size())), counts.size() - 1)];
  }
  return fmt::format(R"(<td class="end">{}<td class="chart">{}<td class="end words">{})", time_text(least),
                     bars(counts, "spread"), time_text(most));
}

std::string rate_cells(const StepReport& step, std::optional<double> memory_rate) {
  const std::optional<double> rate = rate_of(step);
  if (!rate) return "<td><td>";
  if (!memory_rate || step.kind != StepReport::Kind::kernel) return fmt::format("<td>{:.1f}<td>", *rate);
  const double share = *rate / *memory_rate;
  return fmt::format(R"(<td>{:.1f}<td>{:.0f}% <meter value="{:.3f}"></meter>)", *rate, 100 * share, share);
}

std::string step_table(const RunReport& report, std::optional<double> memory_rate) {
  std::vector<std::vector<double>> times(report.steps.size());
  for (const Span& span : report.timeline) times[span.step].push_back(span.duration_us);
  std::string text =
      R"(<table><tr><th class="words">step<th class="words">stages<th>stream<th>p50<th>p90<th>p99<th>max)"
      R"(<th><th class="words">distribution<th><th>GB/s<th>)";
  if (memory_rate) text += "of the memory rate";
  for (std::size_t index = 0; index < report.steps.size(); ++index) {
    const StepReport& step = report.steps[index];
    if (step.latency_us.count == 0) continue;
    text += fmt::format("\n<tr class=\"{}\"><td class=\"words\">{}<td class=\"words\">{}<td>{}{}{}{}",
                        color_class(step), title_of(report, index), escaped(stages_of(step)), step.stream,
                        figure_cells(step.latency_us), spread_cells(times[index]), rate_cells(step, memory_rate));
  }
  const auto total = [](std::string_view name, const Summary& time) {
    return fmt::format("\n<tr><td colspan=\"3\" class=\"words\"><b>{}</b>{}<td colspan=\"5\">", name,
                       figure_cells(time));
  };
  text += total("end to end", report.latency_us);
  if (report.age_us.count > 0) text += total("from arrival", report.age_us);
  return text + "</table>";
}

}  // namespace

std::string as_html(const RunReport& report, const std::vector<std::string>& thumbnails,
                    std::optional<double> memory_rate) {
  std::string page = fmt::format(
      "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width\">\n<title>{0}</title>\n<style>{1}</style>\n"
      "<h1>{0}</h1>\n<p>{2} frames on {3}</p>\n<p>{4}</p>\n",
      escaped(report.name), kStyle, report.frames, escaped(machine_of(report)), totals_of(report));
  if (!report.bottleneck.empty()) page += fmt::format("<p><b>Bottleneck:</b> {}</p>\n", escaped(report.bottleneck));
  page += section(
      "Graph", "The stages in a box share a kernel, and its colour is its stream's. The time is the median.",
      report.steps.size() <= kMostStepsDrawn ? draw_graph(report) : "It is too large for this page; use --dot.");
  if (!report.timeline.empty())
    page += section("Timeline", "A few frames in a row. A bar starts with its frame's number.", draw_timeline(report));
  std::string note =
      "Times are in microseconds. The figures are of all frames, and the distributions of the first ones.";
  if (memory_rate) {
    note += fmt::format(
        " The memory rate is the {:.1f} GB/s that a plain kernel reached here on 134 MB; a kernel whose "
        "tensors stay in a cache, or that reads only part of one, can pass it.",
        *memory_rate);
  }
  page += section("Steps", note, step_table(report, memory_rate));
  if (!thumbnails.empty()) {
    page +=
        section("Outputs", "Of the last frame. All but 8-bit pictures are stretched to their range, and NaN is blue.",
                fmt::format("{}", fmt::join(thumbnails, "")));
  }
  return page + "</html>\n";
}

}  // namespace pipeline_runtime::cli
