// What goes into the messages that the node publishes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pipeline_runtime/description.hpp"

namespace pipeline_runtime::ros {

enum class MessageKind : std::uint8_t { image, cloud, tensor, detections, grid };

/// A cloud that is neither a list nor f32 with a last axis of x, y and z throws ConfigError.
MessageKind message_kind(const TensorInfo& output, bool is_cloud);

/// The fields that an Image and a PointCloud2 share.
struct Grid {
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::uint32_t step = 0;
};

Grid image_grid(const TensorInfo& image);
Grid cloud_grid(const TensorInfo& cloud);
/// The names of a point's floats.
std::vector<std::string> cloud_fields(const TensorInfo& cloud);

/// Whether it is a list of boxes in one image.
bool has_boxes(const TensorInfo& output);

struct Detection {
  struct Hypothesis {
    std::string label;  ///< The class's number, if it has no name.
    double score = 0;
  };

  double center_x = 0;
  double center_y = 0;
  double width = 0;
  double height = 0;
  std::optional<Hypothesis> hypothesis;  ///< If the list has a class or a score.
};

std::vector<Detection> detections_of(const TensorInfo& boxes, const View& rows);

/// An OccupancyGrid's cells, from costs of u8, on the scale on which Nav2 publishes its own.
std::vector<std::int8_t> occupancy_of(const View& costs);

/// The samples with no padding.
std::vector<std::uint8_t> packed(const View& view);

/// The camera_info of an output that shows an input with this calibration. Nothing if a CameraInfo cannot say it, as
/// after a flip.
std::optional<Calibration> output_calibration(const TensorInfo& output, const Calibration& input);

}  // namespace pipeline_runtime::ros
