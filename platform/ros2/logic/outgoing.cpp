#include "logic/outgoing.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>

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

std::optional<std::size_t> column_of(const TensorInfo& list, std::string_view name) {
  const std::size_t column = std::ranges::find(list.columns, name) - list.columns.begin();
  return column < list.columns.size() ? std::optional(column) : std::nullopt;
}

std::string label_of(const TensorInfo& list, double kind) {
  const bool has_name = kind >= 0 && kind < static_cast<double>(list.labels.size()) && kind == std::floor(kind);
  return has_name ? list.labels[static_cast<std::size_t>(kind)] : fmt::format("{:.9g}", kind);
}

std::int8_t occupancy(std::uint8_t cost) {
  constexpr int kInscribed = 253;
  constexpr int kLethal = 254;
  constexpr int kUnknown = 255;
  switch (cost) {
    case 0: return 0;
    case kInscribed: return 99;
    case kLethal: return 100;
    case kUnknown: return -1;
    default: return static_cast<std::int8_t>(1 + (cost - 1) * 97 / 251);  // 1 to 252 become 1 to 98.
  }
}

}  // namespace

MessageKind message_kind(const TensorInfo& output, bool is_cloud) {
  if (!is_cloud) return encoding_of(output) ? MessageKind::image : MessageKind::tensor;
  if (output.is_list()) return MessageKind::cloud;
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
  if (is_packed_bayer(image.format)) {
    Grid packed = grid(shape[1], shape[0], 1);
    packed.width = packed.width * 8 / (image.format.ends_with("10p") ? 10 : 12);
    return packed;
  }
  const std::int64_t channels = shape.size() == 3 ? shape[2] : 1;
  return grid(shape[1], has_chroma_rows ? shape[0] / 3 * 2 : shape[0], channels * element_bytes(image.type));
}

Grid cloud_grid(const TensorInfo& cloud) {
  const Shape& shape = cloud.shape;
  return grid(shape[shape.size() - 2], shape.size() == 3 ? shape[0] : 1, shape.back() * sizeof(float));
}

std::vector<std::string> cloud_fields(const TensorInfo& cloud) {
  return cloud.is_list() ? cloud.columns : std::vector<std::string>{"x", "y", "z"};
}

bool has_boxes(const TensorInfo& output) {
  const auto has = [&](std::string_view name) { return column_of(output, name).has_value(); };
  return has("x1") && has("y1") && has("x2") && has("y2") && !has("image");
}

std::vector<Detection> detections_of(const TensorInfo& boxes, const View& rows) {
  const auto edge = [&](std::string_view name) { return column_of(boxes, name).value(); };
  const std::array edges = {edge("x1"), edge("y1"), edge("x2"), edge("y2")};
  const std::optional<std::size_t> kind = column_of(boxes, "class");
  const std::optional<std::size_t> score = column_of(boxes, "score");
  std::vector<Detection> detections;
  std::vector<float> row(boxes.columns.size());
  for (std::size_t i = 0; i < rows.rows; ++i) {
    std::memcpy(row.data(), static_cast<const char*>(rows.data) + i * rows.pitch, row.size() * sizeof(float));
    const auto [x1, y1, x2, y2] = std::array<double, 4>{row[edges[0]], row[edges[1]], row[edges[2]], row[edges[3]]};
    Detection& detection = detections.emplace_back(Detection{(x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1});
    if (kind || score) detection.hypothesis = {kind ? label_of(boxes, row[*kind]) : "", score ? row[*score] : 1.0};
  }
  return detections;
}

std::vector<std::int8_t> occupancy_of(const View& costs) {
  const std::vector<std::uint8_t> bytes = packed(costs);
  std::vector<std::int8_t> cells(bytes.size());
  std::ranges::transform(bytes, cells.begin(), occupancy);
  return cells;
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
