#pragma once

#include <optional>

#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {

/// What turns a pair's disparity into depth: `fx * baseline / (disparity - at_infinity)`.
struct Triangulation {
  double fx_baseline = 0;
  double at_infinity = 0;  ///< The left cx less the right one.
};

/// Of the stage's two inputs; nothing if their calibrations give no baseline.
/// It refuses a pair whose calibrations show that a row of the left image is not seen further left in the right one.
std::optional<Triangulation> triangulation_of(const Stage& stage);

}  // namespace pipeline_runtime::stages
