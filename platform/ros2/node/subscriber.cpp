#include "node/subscriber.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "node/messages.hpp"
#include "node/parameters.hpp"

namespace pipeline_runtime::ros {

Subscriber::Subscriber(rclcpp::Node& node, Runner& runner, std::size_t input, std::string topic, Choices choices)
    : node_(node),
      runner_(runner),
      input_(input),
      topic_(std::move(topic)),
      choices_(std::move(choices)),
      given_reliability_(qos_override(node, topic_, "subscription.reliability")),
      given_durability_(qos_override(node, topic_, "subscription.durability")) {
  // It starts as reliable, so that a change of terms only ever loses what a publisher never promised.
  if (const std::optional<Terms> offered = common_terms(offers(), choices_.types)) {
    subscribe(overridden(*offered));
  } else if (choices_.is_first_likely) {
    subscribe(overridden({std::string(choices_.types[0])}));
  }
}

void Subscriber::follow() try {
  const std::vector<Terms> all = offers();
  if (all.empty()) return;
  const std::optional<Terms> offered = common_terms(all, choices_.types);
  if (!offered)
    return complain(fmt::format("it carries {}, and not {}", all[0].type, fmt::join(choices_.types, " or ")));
  const Terms wanted = overridden(*offered);
  if (subscription_ && wanted == terms_) return;
  const bool changes_type = subscription_ && wanted.type != terms_.type;
  subscription_.reset();
  // The executor still holds the old one, and Fast DDS gives a topic one type at a time.
  if (!changes_type) subscribe(wanted);
} catch (const std::exception& error) {
  if (rclcpp::ok(node_.get_node_base_interface()->get_context())) complain(error.what());
}

std::vector<Terms> Subscriber::offers() const {
  std::vector<Terms> offers;
  for (const rclcpp::TopicEndpointInfo& publisher : node_.get_publishers_info_by_topic(topic_)) {
    const rclcpp::QoS& qos = publisher.qos_profile();
    offers.push_back({publisher.topic_type(), qos.reliability() == rclcpp::ReliabilityPolicy::Reliable,
                      qos.durability() == rclcpp::DurabilityPolicy::TransientLocal});
  }
  return offers;
}

Terms Subscriber::overridden(Terms terms) const {
  if (given_reliability_) terms.is_reliable = *given_reliability_ == rclcpp::ParameterValue("reliable");
  if (given_durability_) terms.is_latched = *given_durability_ == rclcpp::ParameterValue("transient_local");
  return terms;
}

template <class Message>
void Subscriber::receive(const std::shared_ptr<const Message>& message, const rmw_message_info_t& info) {
  if constexpr (!std::is_same_v<Message, CameraInfo>) {
    if (!info.from_intra_process && info.publication_sequence_number != RMW_MESSAGE_INFO_SEQUENCE_NUMBER_UNSUPPORTED) {
      const std::string publisher(std::begin(info.publisher_gid.data), std::end(info.publisher_gid.data));
      runner_.count_lost(input_, gaps_.missing_before(publisher, info.publication_sequence_number));
    }
    if (std::exchange(may_repeat_, false) && last_header_ == message->header) return;
    last_header_ = message->header;
  }
  runner_.receive(input_, fields_of(message));
}

template <class Message>
void Subscriber::subscribe_to(const Terms& terms) {
  rclcpp::QoS qos(1);
  if (!terms.is_reliable) qos.best_effort();
  if (terms.is_latched) qos.transient_local();

  // A policy's parameter keeps its first value, so those that follow the publishers must have none.
  // rclcpp takes only a list of fixed length, in which a repeated policy counts once.
  using Policy = rclcpp::QosPolicyKind;
  rclcpp::SubscriptionOptions options;
  options.qos_overriding_options = {Policy::History, Policy::Depth,
                                    given_reliability_ ? Policy::Reliability : Policy::Depth,
                                    given_durability_ ? Policy::Durability : Policy::Depth};
  // rclcpp would warn that no message will come, just before the terms change.
  options.use_default_callbacks = given_reliability_ || given_durability_;
  // Humble refuses to latch within a process.
  if (terms.is_latched) options.use_intra_process_comm = rclcpp::IntraProcessSetting::Disable;
  const auto callback = [this](const std::shared_ptr<const Message>& message, const rclcpp::MessageInfo& info) {
    receive(message, info.get_rmw_message_info());
  };
  subscription_ = node_.create_subscription<Message>(topic_, qos, callback, options);
}

void Subscriber::subscribe(const Terms& terms) {
  if (terms.type == kImageType) subscribe_to<Image>(terms);
  if (terms.type == kCompressedImageType) subscribe_to<CompressedImage>(terms);
  if (terms.type == kCameraInfoType) subscribe_to<CameraInfo>(terms);
  if (terms.type == kCloudType) subscribe_to<PointCloud2>(terms);
  if (terms.type == kTensorType) subscribe_to<Tensor>(terms);
  terms_ = terms;
  may_repeat_ = terms.is_latched;
  complaint_.clear();
}

void Subscriber::complain(const std::string& text) {
  if (std::exchange(complaint_, text) == text) return;
  RCLCPP_ERROR(node_.get_logger(), "cannot subscribe to %s: %s",
               node_.get_node_topics_interface()->resolve_topic_name(topic_).c_str(), text.c_str());
}

}  // namespace pipeline_runtime::ros
