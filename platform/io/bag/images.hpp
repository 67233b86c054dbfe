// An input's frames from ROS's images.
#pragma once

#include <functional>

#include "pipeline_runtime/description.hpp"
#include "platform/io/bag/messages.hpp"

namespace pipeline_runtime::io {

struct MessageFrame {
  TensorInfo info;
  std::function<void(View& to)> fill;
};

/// A sensor_msgs/Image keeps its own encoding, unless the input's declaration only names its numbers otherwise.
MessageFrame frame_of_image(const Record& message, const InputDeclaration& input);
/// A sensor_msgs/CompressedImage is a picture, which takes the input's format, or else the one that it was made from.
MessageFrame frame_of_compressed_image(const Record& message, const InputDeclaration& input);

struct Decompressed {
  TensorInfo info;
  std::shared_ptr<const Array> samples;
};
Decompressed decompress(const CompressedImageMessage& image, const InputDeclaration& input);

}  // namespace pipeline_runtime::io
