// From the fields of a message to what the library takes. A message that makes no sense throws Error, with the cause.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "pipeline_runtime/description.hpp"
#include "pipeline_runtime/messages.hpp"

namespace pipeline_runtime::ros {

struct Header {
  std::int64_t stamp_ns = 0;
  std::string frame_id;

  bool operator==(const Header&) const = default;
};

/// A message's data. An Image's or a Tensor's is never copied before the library takes it.
struct Payload {
  std::span<const std::uint8_t> bytes;
  std::shared_ptr<const void> owner;
};

struct ImageFields {
  Header header;
  std::string encoding;
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::uint32_t step = 0;
  bool is_bigendian = false;
  Payload data;
};

struct CompressedImageFields {
  Header header;
  std::string format;
  Payload data;
};

struct CloudFields {
  Header header;
  PointLayout layout;
  Payload data;
};

struct TensorFields {
  Header header;
  std::string type;
  Shape shape;
  Payload data;
};

struct CameraInfoFields {
  Calibration full;  ///< Of the whole sensor.
  std::uint32_t binning_x = 0;
  std::uint32_t binning_y = 0;
  std::uint32_t x_offset = 0;
  std::uint32_t y_offset = 0;
  std::uint32_t roi_width = 0;
  std::uint32_t roi_height = 0;
};

/// What a pipeline is built for.
struct Form {
  std::string format;  ///< Empty for plain numbers.
  Type type = Type::u8;
  Shape shape;                         ///< With a format, the height and the width.
  std::vector<std::string> columns{};  ///< Of a list, whose shape has its capacity whatever the message has.

  bool operator==(const Form&) const = default;
};

/// One input's part of a frame.
struct Sample {
  Header header;
  Form form;
  View view;
  std::shared_ptr<const void> owner;
};

/// Whether an input comes as an Image or a CompressedImage.
bool takes_images(const InputDeclaration& input);

Sample read_sample(const InputDeclaration& input, const ImageFields& image);
Sample read_sample(const InputDeclaration& input, const CompressedImageFields& image);
Sample read_sample(const InputDeclaration& input, const CloudFields& cloud);
Sample read_sample(const InputDeclaration& input, const TensorFields& tensor);

/// The calibration of the images as they are sent, cropped and binned. Nothing if the camera is uncalibrated.
std::optional<Calibration> read_calibration(const CameraInfoFields& info);

/// An image's own topic, for one that image_transport has put below it.
std::string without_transport(const std::string& topic);

/// Where the camera_info of an image topic is: beside it, or below it if it is a pipeline's own.
std::string camera_info_topic(const std::string& image_topic);

}  // namespace pipeline_runtime::ros
