#pragma once

#include <string>
#include <vector>

#include "logic/matcher.hpp"
#include "pipeline_runtime/description.hpp"

namespace pipeline_runtime::ros {

/// The node's parameters that are fixed at its start. Each mistake in them throws ConfigError.
struct Settings {
  std::string config;
  std::vector<std::string> set;
  std::vector<std::string> plugins;
  std::vector<std::string> clouds;
  double sync_tolerance_ms = 0;
  double sync_timeout_ms = 100;
  std::vector<std::string> poses;
  double tf_timeout_ms = 100;
  std::string map_frame;

  [[nodiscard]] Description description() const;
  [[nodiscard]] MatchRules match_rules() const;
  [[nodiscard]] std::chrono::nanoseconds tf_timeout() const;
};

}  // namespace pipeline_runtime::ros
