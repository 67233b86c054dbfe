#include "node/messages.hpp"

#include "logic/encoding.hpp"

namespace pipeline_runtime::ros {
namespace {

constexpr std::int64_t kSecondNs = 1'000'000'000;

Header header_of(const std_msgs::msg::Header& header) {
  return {header.stamp.sec * kSecondNs + header.stamp.nanosec, header.frame_id};
}

void fill(std_msgs::msg::Header& header, const Output& output) {
  const std::chrono::nanoseconds stamp(output.header.stamp_ns);
  const auto seconds = std::chrono::floor<std::chrono::seconds>(stamp);
  header.stamp.sec = static_cast<std::int32_t>(seconds.count());
  header.stamp.nanosec = static_cast<std::uint32_t>((stamp - seconds).count());
  header.frame_id = output.header.frame_id;
}

std::vector<double> flattened(const std::vector<Matrix3>& matrices) {
  std::vector<double> values;
  for (const Matrix3& matrix : matrices) values.insert(values.end(), matrix.begin(), matrix.end());
  return values;
}

}  // namespace

ImageFields fields_of(const Image::ConstSharedPtr& image) {
  return {.header = header_of(image->header),
          .encoding = image->encoding,
          .width = image->width,
          .height = image->height,
          .step = image->step,
          .is_bigendian = image->is_bigendian != 0,
          .data = {image->data, image}};
}

CompressedImageFields fields_of(const CompressedImage::ConstSharedPtr& image) {
  return {header_of(image->header), image->format, {image->data, image}};
}

CloudFields fields_of(const PointCloud2::ConstSharedPtr& cloud) {
  PointLayout layout{.width = cloud->width,
                     .height = cloud->height,
                     .point_step = cloud->point_step,
                     .row_step = cloud->row_step,
                     .is_big_endian = cloud->is_bigendian};
  for (const auto& field : cloud->fields)
    layout.fields.push_back({field.name, field.offset, field.datatype, field.count});
  return {header_of(cloud->header), layout, {cloud->data, cloud}};
}

TensorFields fields_of(const Tensor::ConstSharedPtr& tensor) {
  return {header_of(tensor->header), tensor->type, tensor->shape, {tensor->data, tensor}};
}

CameraInfoFields fields_of(const CameraInfo::ConstSharedPtr& info) {
  return {.full = {info->width, info->height, info->k, info->distortion_model, info->d, info->r, info->p},
          .binning_x = info->binning_x,
          .binning_y = info->binning_y,
          .x_offset = info->roi.x_offset,
          .y_offset = info->roi.y_offset,
          .roi_width = info->roi.width,
          .roi_height = info->roi.height};
}

void fill(Image& image, const Output& output) {
  const Grid grid = image_grid(output.tensor);
  fill(image.header, output);
  image.encoding = encoding_of(output.tensor).value();
  image.width = grid.width;
  image.height = grid.height;
  image.step = grid.step;
  image.data = packed(output.view);
}

void fill(PointCloud2& cloud, const Output& output) {
  const Grid grid = cloud_grid(output.tensor);
  fill(cloud.header, output);
  for (const std::string& name : cloud_fields(output.tensor)) {
    sensor_msgs::msg::PointField& field = cloud.fields.emplace_back();
    field.name = name;
    field.offset = cloud.point_step;
    field.datatype = sensor_msgs::msg::PointField::FLOAT32;
    field.count = 1;
    cloud.point_step += sizeof(float);
  }
  cloud.width = grid.width;
  cloud.height = grid.height;
  cloud.row_step = grid.step;
  cloud.is_dense = false;  // Invalid points are NaN.
  cloud.data = packed(output.view);
}

void fill(Tensor& tensor, const Output& output) {
  fill(tensor.header, output);
  tensor.type = type_name(output.tensor.type);
  tensor.shape = output.tensor.shape;
  tensor.data = packed(output.view);
  tensor.transforms = flattened(output.tensor.transforms);
  tensor.camera_matrices = flattened(output.tensor.camera_matrices);
}

void fill(Detection2DArray& boxes, const Output& output) {
  fill(boxes.header, output);
  for (const Detection& found : detections_of(output.tensor, output.view)) {
    vision_msgs::msg::Detection2D& box = boxes.detections.emplace_back();
    box.header = boxes.header;
    box.bbox.center.position.x = found.center_x;
    box.bbox.center.position.y = found.center_y;
    box.bbox.size_x = found.width;
    box.bbox.size_y = found.height;
    if (!found.hypothesis) continue;
    vision_msgs::msg::ObjectHypothesis& hypothesis = box.results.emplace_back().hypothesis;
    hypothesis.class_id = found.hypothesis->label;
    hypothesis.score = found.hypothesis->score;
  }
}

void fill(OccupancyGrid& grid, const Output& output) {
  const MapGrid& map = output.tensor.map.value();
  const Grid size = image_grid(output.tensor);
  fill(grid.header, output);
  grid.header.frame_id = output.route.map_frame;
  grid.info.map_load_time = grid.header.stamp;
  grid.info.resolution = static_cast<float>(map.resolution);
  grid.info.width = size.width;
  grid.info.height = size.height;
  grid.info.origin.position.x = map.origin[0];
  grid.info.origin.position.y = map.origin[1];
  grid.data = occupancy_of(output.view);
}

void fill(CameraInfo& info, const Output& output) {
  const Calibration& calibration = output.calibration.value();
  fill(info.header, output);
  info.width = static_cast<std::uint32_t>(calibration.width);
  info.height = static_cast<std::uint32_t>(calibration.height);
  info.distortion_model = calibration.distortion_model;
  info.d = calibration.distortion;
  info.k = calibration.camera_matrix;
  info.r = calibration.rectification;
  info.p = calibration.projection;
}

DiagnosticStatus status_of(const Diagnosis& diagnosis) {
  DiagnosticStatus status;
  status.level = static_cast<std::uint8_t>(diagnosis.level);
  status.message = diagnosis.message;
  status.hardware_id = diagnosis.hardware;
  for (const auto& [key, value] : diagnosis.values) {
    diagnostic_msgs::msg::KeyValue& entry = status.values.emplace_back();
    entry.key = key;
    entry.value = value;
  }
  return status;
}

}  // namespace pipeline_runtime::ros
