// The messages of sensor_msgs, from CDR as ROS 2 writes it. One that is damaged throws an Error that names its place.
#pragma once

#include <chrono>

#include "pipeline_runtime/messages.hpp"
#include "platform/io/cloud.hpp"
#include "platform/io/record.hpp"
#include "runtime/tensor/format.hpp"

namespace pipeline_runtime::io {

/// Of any message that starts with a header.
std::chrono::nanoseconds read_stamp(const Record& message);

struct ImageMessage {
  Size size;
  std::string encoding;
  bool is_big_endian;
  std::uint32_t step;
  Record data;
};
ImageMessage read_image(const Record& message);

struct CompressedImageMessage {
  std::string format;
  Record data;
};
CompressedImageMessage read_compressed_image(const Record& message);

struct CloudMessage {
  CloudLayout layout;
  Record data;  ///< It holds all that the layout tells of.
};
CloudMessage read_cloud(const Record& message);
CloudMessage checked_cloud(const PointLayout& points, const Record& data);

/// A CameraInfo as an input's `calibration` in YAML. Empty for a camera that says it is not calibrated.
std::string read_camera_info(const Record& message);

}  // namespace pipeline_runtime::io
