#include "node/transforms.hpp"

namespace pipeline_runtime::ros {
namespace {

rclcpp::SubscriptionOptions options_in(const rclcpp::CallbackGroup::SharedPtr& group) {
  rclcpp::SubscriptionOptions options;
  options.callback_group = group;
  options.qos_overriding_options = rclcpp::QosOverridingOptions::with_default_policies();
  options.use_intra_process_comm = rclcpp::IntraProcessSetting::Disable;  // Humble would refuse /tf_static.
  return options;
}

rclcpp::ExecutorOptions in_context_of(rclcpp::Node& node) {
  rclcpp::ExecutorOptions options;
  options.context = node.get_node_base_interface()->get_context();
  return options;
}

}  // namespace

Transforms::Transforms(rclcpp::Node& node)
    : group_(node.create_callback_group(rclcpp::CallbackGroupType::MutuallyExclusive,
                                        /*automatically_add_to_executor_with_node=*/false)),
      buffer_(node.get_clock()),
      listener_(buffer_, &node, /*spin_thread=*/false, tf2_ros::DynamicListenerQoS(), tf2_ros::StaticListenerQoS(),
                options_in(group_), options_in(group_)),
      executor_(in_context_of(node)) {
  executor_.add_callback_group(group_, node.get_node_base_interface());
  thread_ = std::jthread([this, context = node.get_node_base_interface()->get_context(),
                          logger = node.get_logger()](const std::stop_token& stop) {
    constexpr std::chrono::milliseconds kStopsWithin(100);
    try {
      while (!stop.stop_requested() && rclcpp::ok(context)) executor_.spin_once(kStopsWithin);
    } catch (const std::exception& error) {
      if (rclcpp::ok(context)) RCLCPP_ERROR(logger, "TF is no longer heard: %s", error.what());
    }
  });
}

Transform Transforms::look_up(const std::string& frame, const Header& sensor) const try {
  const tf2::TimePoint stamp{std::chrono::nanoseconds(sensor.stamp_ns)};
  const auto [shift, turn] = buffer_.lookupTransform(frame, sensor.frame_id, stamp).transform;
  return {{shift.x, shift.y, shift.z}, {turn.x, turn.y, turn.z, turn.w}};
} catch (const tf2::TransformException& absence) {
  throw Error(absence.what());
}

}  // namespace pipeline_runtime::ros
