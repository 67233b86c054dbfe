#include "node/publishers.hpp"

#include <type_traits>

#include "node/messages.hpp"
#include "node/parameters.hpp"

namespace pipeline_runtime::ros {
namespace {

/// Calls `visit` with the message type and the name of each of a route's topics, but for its camera_info.
template <class Visit>
void for_each_topic(const Route& route, const Visit& visit) {
  const auto with_type = [&](MessageKind kind, const std::string& topic) {
    switch (kind) {
      case MessageKind::image: return visit(std::type_identity<Image>(), topic);
      case MessageKind::cloud: return visit(std::type_identity<PointCloud2>(), topic);
      case MessageKind::tensor: return visit(std::type_identity<Tensor>(), topic);
      case MessageKind::detections: return visit(std::type_identity<Detection2DArray>(), topic);
      case MessageKind::grid: return visit(std::type_identity<OccupancyGrid>(), topic);
    }
  };
  with_type(route.kind, route.topic);
  for (const Outlet& outlet : route.outlets) with_type(outlet.kind, outlet.topic);
}

}  // namespace

template <class Message>
void Publishers::advertise(const std::string& topic) {
  Entry& entry = entries_[topic];
  if (std::dynamic_pointer_cast<rclcpp::Publisher<Message>>(entry.publisher)) return;
  entry.publisher.reset();  // A topic has one type at a time.
  const std::string name = "~/out/" + topic;
  entry.is_latched = qos_override(node_, name, "publisher.durability") == rclcpp::ParameterValue("transient_local");

  using Policy = rclcpp::QosPolicyKind;
  rclcpp::PublisherOptions options;
  options.qos_overriding_options = {Policy::History, Policy::Depth, Policy::Reliability, Policy::Durability};
  // Humble refuses to latch within a process.
  if (entry.is_latched) options.use_intra_process_comm = rclcpp::IntraProcessSetting::Disable;
  entry.publisher = node_.create_publisher<Message>(name, rclcpp::QoS(1), options);
}

template <class Message>
void Publishers::send(const std::string& topic, const Output& output) {
  const Entry& entry = entries_.at(topic);
  auto& publisher = static_cast<rclcpp::Publisher<Message>&>(*entry.publisher);
  const bool is_heard = publisher.get_subscription_count() > 0 || publisher.get_intra_process_subscription_count() > 0;
  if (!is_heard && !entry.is_latched) return;
  auto message = std::make_unique<Message>();
  fill(*message, output);
  publisher.publish(std::move(message));
}

void Publishers::advertise(const Route& route) {
  for_each_topic(route, [&]<class Message>(std::type_identity<Message>, const std::string& topic) {
    this->advertise<Message>(topic);
  });
  if (route.has_camera) advertise<CameraInfo>(route.topic + "/camera_info");
}

void Publishers::publish(const Output& output) {
  if (output.calibration) send<CameraInfo>(output.route.topic + "/camera_info", output);
  for_each_topic(output.route, [&]<class Message>(std::type_identity<Message>, const std::string& topic) {
    this->send<Message>(topic, output);
  });
}

}  // namespace pipeline_runtime::ros
