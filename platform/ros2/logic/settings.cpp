#include "logic/settings.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace pipeline_runtime::ros {
namespace {

std::chrono::nanoseconds duration(const char* name, double ms) {
  constexpr double kHourMs = 3'600'000;
  if (!(ms >= 0 && ms <= kHourMs)) throw ConfigError(fmt::format("'{}' is {}; give 0 to {}", name, ms, kHourMs));
  return std::chrono::round<std::chrono::nanoseconds>(std::chrono::duration<double, std::milli>(ms));
}

}  // namespace

Description Settings::description() const {
  if (config.empty()) throw ConfigError("the parameter 'config' is missing; give it the path of a pipeline file");
  Description description = Description::load(config);
  CustomStages stages;
  for (const std::string& plugin : plugins) stages.load_plugin(plugin);
  description.set_custom_stages(stages);
  for (const std::string& setting : set) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos) throw ConfigError(fmt::format("'set' holds '{}'; write KEY=VALUE", setting));
    description.set(setting.substr(0, equals), setting.substr(equals + 1));
  }
  for (const std::string& cloud : clouds) {
    if (std::ranges::count(description.outputs(), cloud, &OutputDeclaration::name) == 0) {
      throw ConfigError(fmt::format("'clouds' holds '{}', which is not an output of {}", cloud, config));
    }
  }
  return description;
}

MatchRules Settings::match_rules() const {
  return {duration("sync_tolerance_ms", sync_tolerance_ms), duration("sync_timeout_ms", sync_timeout_ms)};
}

std::chrono::nanoseconds Settings::tf_timeout() const { return duration("tf_timeout_ms", tf_timeout_ms); }

}  // namespace pipeline_runtime::ros
