// Copies fields between ROS's messages and the logic's plain types.
#pragma once

#include <diagnostic_msgs/msg/diagnostic_status.hpp>
#include <memory>
#include <nav_msgs/msg/occupancy_grid.hpp>
#include <pipeline_runtime_ros/msg/tensor.hpp>
#include <sensor_msgs/msg/camera_info.hpp>
#include <sensor_msgs/msg/compressed_image.hpp>
#include <sensor_msgs/msg/image.hpp>
#include <sensor_msgs/msg/point_cloud2.hpp>
#include <vision_msgs/msg/detection2_d_array.hpp>

#include "logic/runner.hpp"

namespace pipeline_runtime::ros {

using diagnostic_msgs::msg::DiagnosticStatus;
using nav_msgs::msg::OccupancyGrid;
using pipeline_runtime_ros::msg::Tensor;
using sensor_msgs::msg::CameraInfo;
using sensor_msgs::msg::CompressedImage;
using sensor_msgs::msg::Image;
using sensor_msgs::msg::PointCloud2;
using vision_msgs::msg::Detection2DArray;

ImageFields fields_of(const Image::ConstSharedPtr& image);
CompressedImageFields fields_of(const CompressedImage::ConstSharedPtr& image);
CloudFields fields_of(const PointCloud2::ConstSharedPtr& cloud);
TensorFields fields_of(const Tensor::ConstSharedPtr& tensor);
CameraInfoFields fields_of(const CameraInfo::ConstSharedPtr& info);

void fill(Image& image, const Output& output);
void fill(PointCloud2& cloud, const Output& output);
void fill(Tensor& tensor, const Output& output);
void fill(Detection2DArray& boxes, const Output& output);
/// The output must be a map.
void fill(OccupancyGrid& grid, const Output& output);
/// The output must have a calibration.
void fill(CameraInfo& info, const Output& output);

DiagnosticStatus status_of(const Diagnosis& diagnosis);

}  // namespace pipeline_runtime::ros
