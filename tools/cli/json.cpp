#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

#include "platform/io/samples.hpp"
#include "tools/cli/reports.hpp"

namespace pipeline_runtime::cli {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(const Summary& s) {
  return {{"count", s.count}, {"mean", s.mean}, {"p50", s.p50}, {"p90", s.p90}, {"p99", s.p99}, {"max", s.max}};
}

/// One matrix, or for a stack a list of them.
Json json_of(const std::vector<Matrix3>& matrices, bool is_stack) {
  Json list = Json::array();
  for (const Matrix3& m : matrices) list.push_back({{m[0], m[1], m[2]}, {m[3], m[4], m[5]}, {m[6], m[7], m[8]}});
  return is_stack ? list : list[0];
}

Json json_of(const TensorInfo& tensor, const Report& report) {
  Json entry = {{"type", io::type_name(tensor)}, {"shape", tensor.shape}};
  if (!tensor.format.empty()) entry["format"] = tensor.format;
  if (!tensor.transforms.empty()) entry["transform"] = json_of(tensor.transforms, tensor.stacked);
  if (!tensor.camera_matrices.empty()) entry["camera_matrix"] = json_of(tensor.camera_matrices, tensor.stacked);
  if (tensor.map) {
    entry["origin"] = tensor.map->origin;
    entry["resolution"] = tensor.map->resolution;
  }
  if (tensor.is_list()) {
    entry["columns"] = tensor.columns;
    entry["capacity"] = tensor.shape[0];
    entry["full_frames"] = std::ranges::find(report.lists, tensor.name, &ListReport::name)->full_frames;
  }
  if (!tensor.labels.empty()) entry["labels"] = tensor.labels;
  return entry;
}

/// A pipeline's name may come from a file name that is not UTF-8.
std::string text_of(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string as_json(const RunReport& report) {
  Json json = {{"version", 1},
               {"name", report.name},
               {"backend", report.backend},
               {"device", report.device},
               {"frames", report.frames},
               {"dropped", report.dropped},
               {"late", report.late},
               {"bad_parameters", report.bad_parameters},
               {"fps", report.fps},
               {"device_bytes", report.device_bytes},
               {"pinned_bytes", report.pinned_bytes},
               {"latency_us", json_of(report.latency_us)},
               {"steps", Json::array()},
               {"stages", Json::array()}};
  if (report.unmatched) json["unmatched"] = *report.unmatched;
  if (!report.fallback.empty()) json["fallback"] = report.fallback;
  if (!report.board.empty()) json["board"] = report.board;
  if (!report.power_mode.empty()) json["power_mode"] = report.power_mode;
  if (report.age_us.count > 0) json["age_us"] = json_of(report.age_us);
  if (!report.bottleneck.empty()) json["bottleneck"] = report.bottleneck;
  for (const StepReport& step : report.steps) {
    json["steps"].push_back({{"kind", name_of(step.kind)},
                             {"stages", step.stages},
                             {"reads", step.reads},
                             {"stream", step.stream},
                             {"bytes", step.bytes},
                             {"latency_us", json_of(step.latency_us)}});
  }
  for (const StageReport& stage : report.stages) {
    json["stages"].push_back(
        {{"name", stage.name}, {"op", stage.op}, {"steps", stage.steps}, {"alone_us", json_of(stage.alone_us)}});
  }
  for (const TensorInfo& output : report.outputs) json["outputs"][output.name] = json_of(output, report);
  return text_of(json, 2);
}

std::string as_trace(const RunReport& report) {
  Json events = Json::array();
  const auto name_track = [&](const char* what, int track, const std::string& name) {
    events.push_back({{"name", what}, {"ph", "M"}, {"pid", 0}, {"tid", track}, {"args", {{"name", name}}}});
  };
  name_track("process_name", 0, report.name + " on " + report.device);
  std::map<int, std::string> tracks;
  for (const StepReport& step : report.steps) tracks[step.stream] = track_of(step);
  for (const auto& [stream, name] : tracks) name_track("thread_name", stream, name);
  for (const Span& span : report.timeline) {
    const StepReport& step = report.steps[span.step];
    events.push_back({{"name", stages_of(step)},
                      {"cat", name_of(step.kind)},
                      {"ph", "X"},
                      {"pid", 0},
                      {"tid", step.stream},
                      {"ts", span.start_us},
                      {"dur", span.duration_us},
                      {"args", {{"frame", span.frame}, {"bytes", step.bytes}}}});
  }
  return text_of({{"traceEvents", events}, {"displayTimeUnit", "ns"}}, -1);
}

}  // namespace pipeline_runtime::cli
