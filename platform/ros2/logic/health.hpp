// What the node says about itself on /diagnostics.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "pipeline_runtime/report.hpp"

namespace pipeline_runtime::ros {

/// Why a message became no part of a result.
enum class Drop : std::uint8_t { full, building, unmatched, malformed, failed, bad_parameters, no_transform };
inline constexpr std::array kDropNames = {"full",   "building",       "unmatched",   "malformed",
                                          "failed", "bad_parameters", "no_transform"};

struct InputHealth {
  std::string name;
  std::uint64_t received = 0;
  std::uint64_t reused = 0;
  std::string complaint;         ///< About its last message.
  std::string camera_complaint;  ///< Why its camera_info is not used.
  std::uint64_t lost = 0;        ///< By the middleware.
};

/// The counts run from the node's start, and the report from the last build.
struct Health {
  std::vector<InputHealth> inputs;
  std::array<std::uint64_t, kDropNames.size()> drops{};
  std::uint64_t frames = 0;
  std::uint64_t builds = 0;
  bool is_building = false;
  std::string failure;  ///< Why there is no pipeline for the messages that arrive.
  std::optional<Report> report;
  std::string pose_complaint;  ///< Why the last frame had no transform.

  std::uint64_t& dropped(Drop cause) { return drops[static_cast<std::size_t>(cause)]; }
};

struct Diagnosis {
  /// The numbers are DiagnosticStatus's.
  enum class Level : std::uint8_t { ok, warning, error };

  Level level = Level::ok;
  std::string message;
  std::string hardware;
  std::vector<std::pair<std::string, std::string>> values;
};

/// It warns of what has happened since `before`, so a warning ends with its cause.
Diagnosis diagnose(const Health& now, const Health& before);

}  // namespace pipeline_runtime::ros
