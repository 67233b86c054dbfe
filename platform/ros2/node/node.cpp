// Connects a Runner to topics, parameters and diagnostics.
#include "node/node.hpp"

#include <diagnostic_msgs/msg/diagnostic_array.hpp>
#include <list>
#include <rclcpp_components/register_node_macro.hpp>

#include "node/messages.hpp"
#include "node/parameters.hpp"
#include "node/publishers.hpp"
#include "node/subscriber.hpp"
#include "node/transforms.hpp"

namespace pipeline_runtime::ros {

class PipelineNode : public rclcpp::Node {
 public:
  explicit PipelineNode(const rclcpp::NodeOptions& options)
      : Node("pipeline", options),
        settings_(declare_settings(*this)),
        publishers_(*this),
        transforms_(settings_.poses.empty() ? nullptr : std::make_unique<Transforms>(*this)),
        diagnostics_(create_publisher<DiagnosticArray>("/diagnostics", 1)),
        runner_(settings_, {.built = std::bind_front(&PipelineNode::prepare, this),
                            .publish = std::bind_front(&Publishers::publish, &publishers_),
                            .log = std::bind_front(&PipelineNode::log, this),
                            .look_up = std::bind_front(&Transforms::look_up, transforms_.get())}),
        on_set_(add_on_set_parameters_callback(std::bind_front(&PipelineNode::change, this))),
        timer_(create_wall_timer(std::chrono::seconds(1), [this] { report(); })),
        follow_timer_(create_wall_timer(kFollowPeriod, [this] { follow(); })) {
    const auto topics = get_node_topics_interface();
    for (std::size_t input = 0; input < runner_.inputs().size(); ++input) {
      const InputDeclaration& declared = runner_.inputs()[input];
      const std::string topic = "~/in/" + declared.name;
      const std::string resolved = topics->resolve_topic_name(topic);
      subscribers_.emplace_back(*this, runner_, input, topic, choices_for(declared, resolved));
      if (!takes_images(declared)) continue;
      const std::string info = topic + "/camera_info";
      const bool is_remapped = topics->resolve_topic_name(info) != topics->resolve_topic_name(info, true);
      subscribers_.emplace_back(*this, runner_, input, is_remapped ? info : camera_info_topic(resolved),
                                Choices{{kCameraInfoType}});
    }
  }

 private:
  using DiagnosticArray = diagnostic_msgs::msg::DiagnosticArray;

  static constexpr std::chrono::milliseconds kFollowPeriod{50};

  void follow() {
    for (Subscriber& subscriber : subscribers_) subscriber.follow();
  }

  void prepare(const std::vector<Route>& routes, const std::vector<LiveParameter>& parameters) {
    for (const Route& route : routes) publishers_.advertise(route);
    declare_live(*this, parameters);
  }

  rcl_interfaces::msg::SetParametersResult change(const std::vector<rclcpp::Parameter>& parameters) {
    rcl_interfaces::msg::SetParametersResult result;
    try {
      if (const Changes changes = live_changes(parameters); !changes.empty()) runner_.change(changes);
      result.successful = true;
    } catch (const Error& refusal) {
      result.reason = refusal.what();
    }
    return result;
  }

  void report() {
    Health health = runner_.health();
    auto message = std::make_unique<DiagnosticArray>();
    message->header.stamp = now();
    message->status.push_back(status_of(diagnose(health, reported_)));
    message->status[0].name = get_fully_qualified_name();
    diagnostics_->publish(std::move(message));
    reported_ = std::move(health);
  }

  void log(LogLevel level, const char* message) const {
    switch (level) {
      case LogLevel::info: RCLCPP_INFO(get_logger(), "%s", message); break;
      case LogLevel::warning: RCLCPP_WARN(get_logger(), "%s", message); break;
      case LogLevel::error: RCLCPP_ERROR(get_logger(), "%s", message); break;
    }
  }

  // The runner's threads use what stands above it, and what stands below calls it.
  const Settings settings_;
  Publishers publishers_;
  std::unique_ptr<Transforms> transforms_;
  rclcpp::Publisher<DiagnosticArray>::SharedPtr diagnostics_;
  Health reported_;
  Runner runner_;
  OnSetParametersCallbackHandle::SharedPtr on_set_;
  rclcpp::TimerBase::SharedPtr timer_;
  rclcpp::TimerBase::SharedPtr follow_timer_;
  std::list<Subscriber> subscribers_;
};

rclcpp::Node::SharedPtr make_node(const rclcpp::NodeOptions& options) {
  return std::make_shared<PipelineNode>(options);
}

}  // namespace pipeline_runtime::ros

RCLCPP_COMPONENTS_REGISTER_NODE(pipeline_runtime::ros::PipelineNode)
