#pragma once

#include <map>
#include <rclcpp/node.hpp>
#include <string>

#include "logic/runner.hpp"

namespace pipeline_runtime::ros {

/// The topics below ~/out/.
class Publishers {
 public:
  explicit Publishers(rclcpp::Node& node) : node_(node) {}

  void advertise(const Route& route);
  /// Its route must have been advertised.
  void publish(const Output& output);

 private:
  struct Entry {
    rclcpp::PublisherBase::SharedPtr publisher;
    bool is_latched = false;
  };

  template <class Message>
  void advertise(const std::string& topic);
  template <class Message>
  void send(const std::string& topic, const Output& output);

  rclcpp::Node& node_;
  std::map<std::string, Entry> entries_;
};

}  // namespace pipeline_runtime::ros
