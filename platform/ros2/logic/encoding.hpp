// How ROS names what an image holds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "pipeline_runtime/tensor.hpp"

namespace pipeline_runtime::ros {

std::string_view type_name(Type type);
std::optional<Type> type_named(std::string_view name);
std::size_t element_bytes(Type type);

/// What an encoding such as 32FC3 says: numbers, and nothing about their meaning.
struct PlainPixel {
  Type type;
  std::int64_t channels;
};

std::optional<PlainPixel> plain_pixel(std::string_view encoding);

/// The encoding of a tensor as an Image, or nothing if no Image can hold it.
std::optional<std::string> encoding_of(const TensorInfo& tensor);

/// Whether a format goes out under a name that sensor_msgs lacks, so that cv_bridge and RViz cannot read it.
bool is_unknown_to_ros(std::string_view format);
bool is_packed_bayer(std::string_view format);

}  // namespace pipeline_runtime::ros
