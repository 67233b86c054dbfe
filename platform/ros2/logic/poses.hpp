// Inputs that come from TF, and not from a topic.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "logic/incoming.hpp"

namespace pipeline_runtime::ros {

/// As geometry_msgs/Transform.
struct Transform {
  std::array<double, 3> translation{};
  std::array<double, 4> rotation{0, 0, 0, 1};  ///< x, y, z and w.
};

/// The matrix that takes a sensor's points to `frame`, at the stamp of its message.
struct PoseInput {
  std::string name;
  std::string frame;
  std::size_t sensor = 0;  ///< Among the inputs that come from topics.
  Form form;

  [[nodiscard]] Sample sample(const Header& of_sensor, const Transform& transform) const;
};

/// The inputs of a frame, by where they come from.
struct Feeds {
  /// Each of `rules` is INPUT=FRAME or INPUT=FRAME@SENSOR. A mistake throws ConfigError.
  Feeds(const Description& description, const std::vector<std::string>& rules);

  /// The frame that all poses lead to. Empty if there is not just one.
  [[nodiscard]] std::string common_frame() const;

  std::vector<InputDeclaration> topics;
  std::vector<PoseInput> poses;
};

}  // namespace pipeline_runtime::ros
