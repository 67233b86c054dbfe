// Which topics a pipeline's outputs have.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "logic/outgoing.hpp"
#include "pipeline_runtime/pipeline.hpp"

namespace pipeline_runtime::ros {

struct RouteRules {
  std::vector<std::string> clouds;  ///< The outputs that are point clouds, besides those that `points` makes.
  std::string map_frame;            ///< Empty if it is not known.
};

/// A further topic of an output, in the form that other packages look for.
struct Outlet {
  std::string topic;
  MessageKind kind = MessageKind::image;

  bool operator==(const Outlet&) const = default;
};

/// How an output is published.
struct Route {
  std::string topic;  ///< Below ~/out/.
  MessageKind kind = MessageKind::tensor;
  std::optional<std::size_t> input;  ///< The one that it comes from; nothing for a stack of several.
  bool has_camera = false;           ///< It is an image with a camera_info, if its input has one.
  std::vector<Outlet> outlets;
  std::string map_frame;  ///< Of a grid.
};

/// A route for each output, whose `input` counts in `inputs`. It warns of what other packages will miss.
std::vector<Route> routes_of(const std::vector<TensorInfo>& outputs, const std::vector<StageReport>& stages,
                             const std::vector<std::string>& inputs, const RouteRules& rules, const Logger& log);

}  // namespace pipeline_runtime::ros
