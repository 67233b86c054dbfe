#include <algorithm>
#include <cmath>
#include <numbers>

#include "platform/io/pattern.hpp"

namespace pipeline_runtime::io {
namespace {

/// From 0 to 1, evenly spread over the rows, and unrelated between the columns.
double scattered(std::int64_t row, std::size_t column) {
  return std::fmod(static_cast<double>(row + 1) * std::numbers::phi * std::sqrt(static_cast<double>(column + 2)), 1);
}

/// Where one of a spinning lidar's rays ends: on the floor 0.5 m below it, on a wall, or on one of three pillars.
std::array<double, 3> lidar_return(std::int64_t ray, std::int64_t rays, int frame) {
  constexpr double kTurn = 2 * std::numbers::pi;
  constexpr double kRadius = 0.4;
  constexpr int kBeams = 32;
  const double heading = kTurn * (static_cast<double>(ray) + 0.5) / static_cast<double>(rays);
  const double slope = 0.25 * (2.0 * static_cast<double>(ray % kBeams) / (kBeams - 1) - 1);
  const double x = std::cos(heading);
  const double y = std::sin(heading);
  double range = std::min(8 / std::abs(x), 6 / std::abs(y));
  if (slope < 0) range = std::min(range, -0.5 / slope);
  for (int pillar = 0; pillar < 3; ++pillar) {
    const double distance = 2.5 + pillar;
    const double apart = heading - kTurn * (pillar / 3.0 + 0.01 * frame);
    const double along = distance * std::cos(apart);
    const double across = distance * std::sin(apart);
    if (along > 0 && std::abs(across) < kRadius)
      range = std::min(range, along - std::sqrt(kRadius * kRadius - across * across));
  }
  return {range * x, range * y, range * slope};
}

/// A column of points or boxes in a picture of 640x480, or else a number below 1.
double in_picture(const std::string& name, std::int64_t row, std::size_t column, int frame) {
  if (name == "class") return static_cast<double>(row % 3);
  const double extent = name.ends_with('2') ? 20 + 80 * scattered(row, column) : 0;
  if (name == "x" || name == "x1" || name == "x2") return 500 * scattered(row, 0) + 4 * frame + extent;
  if (name == "y" || name == "y1" || name == "y2") return 380 * scattered(row, 1) + extent;
  return scattered(row, column);
}

}  // namespace

void draw_list_pattern(const TensorInfo& list, int frame, View& to) {
  const std::int64_t length = list.shape[0] - list.shape[0] * (frame + 1) / (4 * std::int64_t{kPatternFrames});
  const bool is_cloud = std::ranges::count(list.columns, "z") > 0;
  to.rows = length;
  for (std::int64_t row = 0; row < length; ++row) {
    const std::array<double, 3> point = is_cloud ? lidar_return(row, length, frame) : std::array<double, 3>{};
    auto* out = reinterpret_cast<float*>(row_of(to, row));
    for (std::size_t column = 0; const std::string& name : list.columns) {
      const bool is_axis = is_cloud && (name == "x" || name == "y" || name == "z");
      *out++ = static_cast<float>(is_axis ? point[name[0] - 'x'] : in_picture(name, row, column, frame));
      ++column;
    }
  }
}

}  // namespace pipeline_runtime::io
