#pragma once

#include <optional>
#include <rclcpp/node.hpp>
#include <std_msgs/msg/header.hpp>
#include <string>

#include "logic/following.hpp"
#include "logic/runner.hpp"

namespace pipeline_runtime::ros {

/// Gives the messages of one topic to a runner. It takes its type, reliability and durability from the publishers,
/// unless `qos_overrides` has them.
class Subscriber {
 public:
  Subscriber(rclcpp::Node& node, Runner& runner, std::size_t input, std::string topic, Choices choices);
  Subscriber(const Subscriber&) = delete;
  Subscriber& operator=(const Subscriber&) = delete;

  /// Subscribes anew if the publishers now call for other terms.
  void follow();

 private:
  [[nodiscard]] std::vector<Terms> offers() const;
  [[nodiscard]] Terms overridden(Terms terms) const;
  void subscribe(const Terms& terms);
  template <class Message>
  void subscribe_to(const Terms& terms);
  template <class Message>
  void receive(const std::shared_ptr<const Message>& message, const rmw_message_info_t& info);
  void complain(const std::string& text);

  rclcpp::Node& node_;
  Runner& runner_;
  const std::size_t input_;
  const std::string topic_;
  const Choices choices_;
  const std::optional<rclcpp::ParameterValue> given_reliability_;
  const std::optional<rclcpp::ParameterValue> given_durability_;

  Terms terms_;  ///< Of the subscription, if there is one.
  GapCounter gaps_;
  std::optional<std_msgs::msg::Header> last_header_;
  bool may_repeat_ = false;  ///< A latched publisher sends its last message to each new subscription.
  std::string complaint_;
  rclcpp::SubscriptionBase::SharedPtr subscription_;
};

}  // namespace pipeline_runtime::ros
