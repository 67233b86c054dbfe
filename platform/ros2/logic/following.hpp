// How a subscription follows the publishers of its topic.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline_runtime/description.hpp"

namespace pipeline_runtime::ros {

inline constexpr std::string_view kImageType = "sensor_msgs/msg/Image";
inline constexpr std::string_view kCompressedImageType = "sensor_msgs/msg/CompressedImage";
inline constexpr std::string_view kCameraInfoType = "sensor_msgs/msg/CameraInfo";
inline constexpr std::string_view kCloudType = "sensor_msgs/msg/PointCloud2";
inline constexpr std::string_view kTensorType = "pipeline_runtime_ros/msg/Tensor";

/// What a publisher offers, or a subscription asks for. The defaults are ROS's.
struct Terms {
  std::string type;
  bool is_reliable = true;
  bool is_latched = false;

  bool operator==(const Terms&) const = default;
};

/// The types that a topic may have.
struct Choices {
  std::vector<std::string_view> types;  ///< If publishers differ, the earlier one wins.
  /// The first is subscribed to before any publisher is seen. That is unwise for a mere guess: with Fast DDS, a
  /// publisher of another type could then not be created in the same process.
  bool is_first_likely = true;
};

Choices choices_for(const InputDeclaration& input, const std::string& topic);

/// The most that all publishers of one type offer. Nothing if none has a type among `types`.
std::optional<Terms> common_terms(const std::vector<Terms>& offers, const std::vector<std::string_view>& types);

/// Finds the messages that the middleware lost, from the gaps in each publisher's sequence numbers.
class GapCounter {
 public:
  /// How many are missing before this message.
  std::uint64_t missing_before(const std::string& publisher, std::uint64_t number);

 private:
  std::map<std::string, std::uint64_t> last_;
};

}  // namespace pipeline_runtime::ros
