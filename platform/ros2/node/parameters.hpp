#pragma once

#include <optional>
#include <rclcpp/node.hpp>
#include <string>
#include <vector>

#include "logic/settings.hpp"
#include "logic/tuning.hpp"

namespace pipeline_runtime::ros {

/// Declares the parameters that are fixed at the start.
Settings declare_settings(rclcpp::Node& node);

/// Declares live parameters, with any value that the launch gave them, or updates those that are declared.
void declare_live(rclcpp::Node& node, const std::vector<LiveParameter>& parameters);

/// What the launch gave for a policy such as "subscription.reliability".
std::optional<rclcpp::ParameterValue> qos_override(rclcpp::Node& node, const std::string& topic,
                                                   const std::string& policy);

/// The live ones among these parameters. One that holds no numbers throws ConfigError.
Changes live_changes(const std::vector<rclcpp::Parameter>& parameters);

}  // namespace pipeline_runtime::ros
