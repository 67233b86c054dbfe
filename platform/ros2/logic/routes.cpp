#include "logic/routes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "logic/encoding.hpp"

namespace pipeline_runtime::ros {
namespace {

using Warnings = std::vector<std::string>;

void add_grid(Route& route, const MapGrid& map, const std::string& frame, Warnings& warnings) {
  if (!std::isfinite(map.origin[0]) || !std::isfinite(map.origin[1])) {
    warnings.emplace_back(
        "has no OccupancyGrid, since its origin comes from a tensor; move the map with 'pose' instead");
  } else if (frame.empty()) {
    warnings.emplace_back("has no OccupancyGrid, since its frame is not known; give the parameter 'map_frame'");
  } else {
    route.outlets.push_back({route.topic + "/grid", MessageKind::grid});
    route.map_frame = frame;
  }
}

Warnings add_outlets(Route& route, const TensorInfo& output, const RouteRules& rules) {
  Warnings warnings;
  if (has_boxes(output)) {
    route.outlets.push_back({route.topic + "/detections", MessageKind::detections});
  } else if (output.is_list()) {
    route.outlets.push_back({route.topic + "/points", MessageKind::cloud});
  }
  if (route.kind != MessageKind::image) return warnings;
  route.outlets.push_back({route.topic + "/image", MessageKind::image});
  if (output.map && output.type == Type::u8 && image_grid(output).step == output.shape[1])
    add_grid(route, *output.map, rules.map_frame, warnings);
  if (is_unknown_to_ros(output.format)) {
    warnings.push_back(
        fmt::format("is {}, an encoding that neither Humble nor Jazzy knows; for other nodes than this one, convert it "
                    "with 'color'",
                    output.format));
  }
  return warnings;
}

}  // namespace

std::vector<Route> routes_of(const std::vector<TensorInfo>& outputs, const std::vector<StageReport>& stages,
                             const std::vector<std::string>& inputs, const RouteRules& rules, const Logger& log) {
  std::vector<Route> routes;
  for (const TensorInfo& output : outputs) {
    const auto stage = std::ranges::find(stages, output.name, &StageReport::name);
    const bool is_cloud = std::ranges::count(rules.clouds, output.name) > 0 ||
                          (stage != stages.end() && stage->op == "points" && output.type == Type::f32);
    std::string topic = output.name;
    std::ranges::replace(topic, '.', '/');  // A further result's STAGE.NAME.
    Route& route = routes.emplace_back(Route{topic, message_kind(output, is_cloud)});
    const auto input = std::ranges::find(inputs, output.source);
    if (input != inputs.end()) route.input = input - inputs.begin();
    route.has_camera = route.input && route.kind == MessageKind::image && output.transforms.size() == 1;
  }
  for (std::size_t i = 0; i < routes.size(); ++i) {
    const TensorInfo& output = outputs[i];
    Warnings warnings = add_outlets(routes[i], output, rules);
    std::erase_if(routes[i].outlets, [&](const Outlet& outlet) {
      const bool is_taken = std::ranges::count(routes, outlet.topic, &Route::topic) > 0;
      if (is_taken)
        warnings.push_back(fmt::format("is not on ~/out/{}, which is another output's topic", outlet.topic));
      return is_taken;
    });
    if (!log) continue;
    for (const std::string& warning : warnings)
      log(LogLevel::warning, fmt::format("output '{}' {}", output.name, warning).c_str());
  }
  return routes;
}

}  // namespace pipeline_runtime::ros
