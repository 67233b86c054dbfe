#pragma once

#include <optional>
#include <string>
#include <vector>

#include "logic/incoming.hpp"
#include "logic/routes.hpp"
#include "pipeline_runtime/pipeline.hpp"

namespace pipeline_runtime::ros {

/// What the messages say about an input. A change needs a new pipeline.
struct InputSetup {
  std::string name;
  Form form;
  std::optional<Calibration> calibration;

  bool operator==(const InputSetup& other) const;
};

using Setup = std::vector<InputSetup>;

/// As in "camera 640x480 rgb8 with camera_info".
std::string describe(const Setup& setup);

/// A pipeline that is built for one setup.
struct Assembly {
  Assembly(const Description& file, Setup wanted, const RouteRules& rules, const Logger& log);

  /// From a sample for each entry of the setup, whose order need not be the pipeline's.
  [[nodiscard]] Frame frame_of(const std::vector<Sample>& samples) const;

  Setup setup;
  Pipeline pipeline;
  std::vector<Route> routes;
};

}  // namespace pipeline_runtime::ros
