#include "logic/outgoing.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "logic/encoding.hpp"

namespace pipeline_runtime::ros {
namespace {

/// Readers of a CameraInfo take the focal lengths and the centre from their places, and assume the rest.
bool is_upright(const Matrix3& m) {
  return m[0] > 0 && m[4] > 0 && m[3] == 0 && m[6] == 0 && m[7] == 0 && std::abs(m[8] - 1) < 1e-9;
}

Grid grid(std::int64_t width, std::int64_t height, std::size_t pixel_bytes) {
  return {static_cast<std::uint32_t>(width), static_cast<std::uint32_t>(height),
          static_cast<std::uint32_t>(width * pixel_bytes)};
}

}  // namespace

MessageKind message_kind(const TensorInfo& output, bool is_cloud) {
  if (!is_cloud) return encoding_of(output) ? MessageKind::image : MessageKind::tensor;
  if (output.is_list() && output.columns != std::vector<std::string>{"x", "y", "z"}) {
    throw ConfigError(fmt::format("output '{}' is a list of {}, and a point cloud has x, y and z alone", output.name,
                                  fmt::join(output.columns, ", ")));
  }
  const std::size_t rank = output.shape.size();
  if (output.type != Type::f32 || rank < 2 || rank > 3 || output.shape.back() != 3 || output.planar) {
    throw ConfigError(fmt::format("output '{}' is {}[{}], and a point cloud is f32 [H,W,3] or [N,3]", output.name,
                                  type_name(output.type), fmt::join(output.shape, ", ")));
  }
  return MessageKind::cloud;
}

Grid image_grid(const TensorInfo& image) {
  const Shape& shape = image.shape;
  const bool has_chroma_rows = image.format == "nv12" || image.format == "nv21" || image.format == "i420";
  if (image.format.starts_with("bayer") && image.format.ends_with('p')) {
    Grid packed = grid(shape[1], shape[0], 1);
    packed.width = packed.width * 8 / (image.format.ends_with("10p") ? 10 : 12);
    return packed;
  }
  const std::int64_t channels = shape.size() == 3 ? shape[2] : 1;
  return grid(shape[1], has_chroma_rows ? shape[0] / 3 * 2 : shape[0], channels * element_bytes(image.type));
}

Grid cloud_grid(const TensorInfo& cloud) {
  const Shape& shape = cloud.shape;
  return grid(shape[shape.size() - 2], shape.size() == 3 ? shape[0] : 1, 3 * sizeof(float));
}

std::vector<std::uint8_t> packed(const View& view) {
  std::vector<std::uint8_t> bytes;
  bytes.reserve(view.rows * view.row_bytes);
  for (std::size_t row = 0; row < view.rows; ++row) {
    const auto* start = static_cast<const std::uint8_t*>(view.data) + row * view.pitch;
    bytes.insert(bytes.end(), start, start + view.row_bytes);
  }
  return bytes;
}

std::optional<Calibration> output_calibration(const TensorInfo& output, const Calibration& input) {
  if (output.camera_matrices.size() != 1) return std::nullopt;
  const Matrix3& to_input = output.transforms[0];
  if (!is_upright(output.camera_matrices[0]) || !is_upright(to_input)) return std::nullopt;

  Calibration result = input;
  const Grid size = image_grid(output);
  result.width = size.width;
  result.height = size.height;
  result.camera_matrix = output.camera_matrices[0];
  // Solves to_input * P = the input's P, which keeps a stereo pair's baseline in the last column.
  for (std::size_t column = 0; column < 4; ++column) {
    double& x = result.projection[column];
    double& y = result.projection[4 + column];
    const double w = result.projection[8 + column];
    y = (y - to_input[5] * w) / to_input[4];
    x = (x - to_input[1] * y - to_input[2] * w) / to_input[0];
  }
  if (output.lens != LensState::raw) {
    result.distortion_model = "plumb_bob";
    result.distortion.assign(5, 0);
  }
  if (output.lens == LensState::rectified) result.rectification = {1, 0, 0, 0, 1, 0, 0, 0, 1};
  return result;
}

}  // namespace pipeline_runtime::ros
