#pragma once

#include <tf2_ros/buffer.h>
#include <tf2_ros/transform_listener.h>

#include <rclcpp/executors/single_threaded_executor.hpp>
#include <rclcpp/node.hpp>
#include <string>
#include <thread>

#include "logic/poses.hpp"

namespace pipeline_runtime::ros {

/// Listens to TF on a thread of its own, since with `when_full: wait` the node's may be waiting for a transform.
class Transforms {
 public:
  explicit Transforms(rclcpp::Node& node);

  /// Throws Error if TF cannot tell yet.
  [[nodiscard]] Transform look_up(const std::string& frame, const Header& sensor) const;

 private:
  rclcpp::CallbackGroup::SharedPtr group_;
  tf2_ros::Buffer buffer_;
  tf2_ros::TransformListener listener_;
  rclcpp::executors::SingleThreadedExecutor executor_;
  /// Not the listener's own, which hangs if it is stopped before it has begun to spin, as after a mistake in the file.
  std::jthread thread_;
};

}  // namespace pipeline_runtime::ros
