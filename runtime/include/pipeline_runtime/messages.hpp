// Frames from the fields of ROS's messages, as a bag's messages give them. One that cannot be used throws Error.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline_runtime/description.hpp"

#pragma GCC visibility push(default)
namespace pipeline_runtime {

struct DecodedFrame {
  TensorInfo info;
  View view;
  std::shared_ptr<const void> owner;  ///< Of the view's samples.
};

/// A sensor_msgs/CompressedImage, in the input's format, or else in the one that it was made from.
DecodedFrame decode_image(const InputDeclaration& input, const std::string& format, std::string_view data);

/// As sensor_msgs/PointField.
struct PointField {
  std::string name;
  std::uint32_t offset = 0;
  std::uint8_t datatype = 0;
  std::uint32_t count = 1;
};

/// What a sensor_msgs/PointCloud2 says about its data.
struct PointLayout {
  std::uint32_t width = 0;
  std::uint32_t height = 1;
  std::vector<PointField> fields{};
  std::uint32_t point_step = 0;
  std::uint32_t row_step = 0;
  bool is_big_endian = false;
};

/// The rows of an input that is a list. Each column is the field of its name.
DecodedFrame decode_cloud(const InputDeclaration& list, const PointLayout& layout, std::string_view data);

}  // namespace pipeline_runtime
#pragma GCC visibility pop
