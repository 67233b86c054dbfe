#include "node/parameters.hpp"

#include <algorithm>
#include <string>

namespace pipeline_runtime::ros {
namespace {

using rcl_interfaces::msg::ParameterDescriptor;

/// STAGE.PARAM. The only other names with a dot are rclcpp's own.
bool is_live(const std::string& name) {
  return name.find('.') != std::string::npos && !name.starts_with("qos_overrides.");
}

/// Integers count too, so that `ros2 param set NODE edges.value 30` works.
std::vector<double> numbers_of(const rclcpp::Parameter& parameter) {
  switch (parameter.get_type()) {
    case rclcpp::PARAMETER_DOUBLE: return {parameter.as_double()};
    case rclcpp::PARAMETER_INTEGER: return {static_cast<double>(parameter.as_int())};
    case rclcpp::PARAMETER_DOUBLE_ARRAY: return parameter.as_double_array();
    case rclcpp::PARAMETER_INTEGER_ARRAY:
      return {parameter.as_integer_array().begin(), parameter.as_integer_array().end()};
    default:
      throw ConfigError("'" + parameter.get_name() + "' takes numbers, and this is " + parameter.get_type_name());
  }
}

rclcpp::ParameterValue value_of(const LiveParameter& parameter) {
  return parameter.shape.empty() ? rclcpp::ParameterValue(parameter.values.at(0))
                                 : rclcpp::ParameterValue(parameter.values);
}

template <class Value>
void declare_fixed(rclcpp::Node& node, const std::string& name, Value& value, const std::string& help) {
  ParameterDescriptor descriptor;
  descriptor.description = help;
  descriptor.read_only = true;
  descriptor.dynamic_typing = std::is_same_v<Value, double>;
  node.declare_parameter(name, rclcpp::ParameterValue(value), descriptor);
  const rclcpp::Parameter given = node.get_parameter(name);
  if constexpr (std::is_same_v<Value, double>) {
    const std::vector<double> numbers = numbers_of(given);
    if (numbers.size() != 1) throw ConfigError("'" + name + "' takes one number");
    value = numbers[0];
  } else {
    value = given.get_value<Value>();
  }
}

/// rclcpp refuses a parameter file with an empty list, so [""] stands for one, and a dump of the parameters loads.
void declare_list(rclcpp::Node& node, const std::string& name, std::vector<std::string>& list,
                  const std::string& help) {
  list = {""};
  declare_fixed(node, name, list, help);
  std::erase(list, "");
}

}  // namespace

Settings declare_settings(rclcpp::Node& node) {
  Settings settings;
  declare_fixed(node, "config", settings.config, "The pipeline file");
  declare_list(node, "set", settings.set, "KEY=VALUE, to replace STAGE.PARAM, INPUT.KEY or runtime.KEY in the file");
  declare_list(node, "plugins", settings.plugins, "Shared libraries of custom stages");
  declare_list(node, "clouds", settings.clouds, "More outputs to publish as point clouds");
  declare_fixed(node, "sync_tolerance_ms", settings.sync_tolerance_ms, "The most by which a frame's stamps differ");
  declare_fixed(node, "sync_timeout_ms", settings.sync_timeout_ms, "The wait for a late input; 0 is for ever");
  declare_list(node, "poses", settings.poses, "INPUT=FRAME or INPUT=FRAME@SENSOR, for each input that comes from TF");
  declare_fixed(node, "tf_timeout_ms", settings.tf_timeout_ms, "The wait for a frame's transforms");
  declare_fixed(node, "map_frame", settings.map_frame, "The frame of occupancy grids; by default that of the poses");
  return settings;
}

void declare_live(rclcpp::Node& node, const std::vector<LiveParameter>& parameters) {
  std::vector<std::string> keys;
  for (const LiveParameter& parameter : parameters) {
    if (node.has_parameter(parameter.key)) {
      node.set_parameter({parameter.key, value_of(parameter)});
    } else {
      keys.push_back(parameter.key);
    }
  }
  const auto declare = [&](const std::string& key, bool ignore_override = false) {
    const LiveParameter& parameter = *std::ranges::find(parameters, key, &LiveParameter::key);
    ParameterDescriptor descriptor;
    descriptor.description = parameter.help;
    descriptor.dynamic_typing = true;
    node.declare_parameter(key, value_of(parameter), descriptor, ignore_override);
  };
  for (const auto& [key, cause] : in_any_order(keys, declare)) {
    RCLCPP_ERROR(node.get_logger(), "%s; the file's value stays", cause.c_str());
    declare(key, /*ignore_override=*/true);
  }
  for (const auto& [name, value] : node.get_node_parameters_interface()->get_parameter_overrides()) {
    if (!is_live(name) || node.has_parameter(name)) continue;
    RCLCPP_WARN(node.get_logger(), "'%s' is not a live parameter, so it has no effect; put a fixed one in 'set'",
                name.c_str());
  }
}

std::optional<rclcpp::ParameterValue> qos_override(rclcpp::Node& node, const std::string& topic,
                                                   const std::string& policy) {
  const auto& given = node.get_node_parameters_interface()->get_parameter_overrides();
  const std::string resolved = node.get_node_topics_interface()->resolve_topic_name(topic);
  const auto found = given.find("qos_overrides." + resolved + "." + policy);
  return found != given.end() ? std::optional(found->second) : std::nullopt;
}

Changes live_changes(const std::vector<rclcpp::Parameter>& parameters) {
  Changes changes;
  for (const rclcpp::Parameter& parameter : parameters) {
    if (is_live(parameter.get_name())) changes[parameter.get_name()] = numbers_of(parameter);
  }
  return changes;
}

}  // namespace pipeline_runtime::ros
