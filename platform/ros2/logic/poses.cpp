#include "logic/poses.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace pipeline_runtime::ros {
namespace {

Form pose_form(const InputDeclaration& input) {
  Form form{.type = input.type.value_or(Type::f32), .shape = input.shape.empty() ? Shape{4, 4} : input.shape};
  const bool is_matrix = form.shape == Shape{4, 4} || form.shape == Shape{3, 4};
  if (form.type != Type::f32 || !is_matrix || !input.format.empty() || !input.columns.empty()) {
    throw ConfigError(
        fmt::format("'poses' names the input '{}', which the file declares as something else than f32 [4, 4] or [3, 4]",
                    input.name));
  }
  return form;
}

}  // namespace

Sample PoseInput::sample(const Header& of_sensor, const Transform& transform) const {
  const auto [x, y, z, w] = transform.rotation;
  const auto [tx, ty, tz] = transform.translation;
  const double s = 2 / (x * x + y * y + z * z + w * w);  // TF lets a quaternion's length be a little off.
  const std::array<std::array<double, 4>, 4> rows = {{
      {1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), tx},
      {s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), ty},
      {s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), tz},
      {0, 0, 0, 1},
  }};
  const auto matrix = std::make_shared<std::array<float, 16>>();
  for (std::size_t i = 0; i < matrix->size(); ++i) (*matrix)[i] = static_cast<float>(rows[i / 4][i % 4]);
  const View view = View::dense(matrix->data(), {.type = form.type, .shape = form.shape});
  return {{of_sensor.stamp_ns, frame}, form, view, matrix};
}

Feeds::Feeds(const Description& description, const std::vector<std::string>& rules) : topics(description.inputs()) {
  std::erase_if(topics, [](const InputDeclaration& input) { return input.constant; });
  if (topics.empty()) throw ConfigError("every input is constant, so no message would ever start a frame");

  std::vector<std::string> sensors;
  for (const std::string& rule : rules) {
    const std::size_t equals = rule.find('=');
    const std::size_t at = std::min(rule.find('@'), rule.size());
    if (equals >= at || equals + 1 == at || at + 1 == rule.size())
      throw ConfigError(fmt::format("'poses' holds '{}'; write INPUT=FRAME or INPUT=FRAME@SENSOR", rule));
    const std::string name = rule.substr(0, equals);
    const auto input = std::ranges::find(topics, name, &InputDeclaration::name);
    if (input == topics.end())
      throw ConfigError(fmt::format("'poses' names '{}', which is no input, is constant, or is named twice", name));
    poses.push_back({.name = name, .frame = rule.substr(equals + 1, at - equals - 1), .form = pose_form(*input)});
    sensors.push_back(at < rule.size() ? rule.substr(at + 1) : "");
    topics.erase(input);
  }
  if (topics.empty()) throw ConfigError("every input is a pose or constant, so no message would ever start a frame");

  for (std::size_t i = 0; i < poses.size(); ++i) {
    if (sensors[i].empty()) continue;
    poses[i].sensor = std::ranges::find(topics, sensors[i], &InputDeclaration::name) - topics.begin();
    if (poses[i].sensor == topics.size())
      throw ConfigError(fmt::format("'poses' names the sensor '{}', which is no input with a topic", sensors[i]));
  }
}

std::string Feeds::common_frame() const {
  const bool is_common =
      !poses.empty() && std::ranges::count(poses, poses[0].frame, &PoseInput::frame) == std::ssize(poses);
  return is_common ? poses[0].frame : "";
}

}  // namespace pipeline_runtime::ros
