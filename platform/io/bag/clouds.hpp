#pragma once

#include "platform/io/bag/images.hpp"

namespace pipeline_runtime::io {

/// A sensor_msgs/PointCloud2 gives a list the fields that its columns name.
MessageFrame frame_of_cloud(const Record& message, const InputDeclaration& list);

}  // namespace pipeline_runtime::io
