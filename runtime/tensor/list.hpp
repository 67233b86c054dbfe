#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/tensor/geometry.hpp"

namespace pipeline_runtime {

/// Up to here, an f32 holds every row's number.
inline constexpr std::int64_t kMaxListCapacity = 1 << 24;

/// What makes an f32 [capacity, columns] a list. Its rows are zeros from its length on.
struct ListSpec {
  std::vector<std::string> columns;
  std::vector<std::string> labels;  ///< Of the numbers in its column `class`.
  std::optional<Geometry> pixels;   ///< Of the image in which its points and boxes lie.
};

}  // namespace pipeline_runtime
