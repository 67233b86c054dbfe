// The exact Euclidean distance from each pixel of a u8 image to the nearest site.
#pragma once

#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {

enum class Sites : std::uint8_t { zero, nonzero };

/// As f32, with the labels of `image`, and at most `most`.
Tensor distances_to_sites(Stage& stage, const Tensor& mask, Sites sites, double most, const Spec& image);
/// As i32, and at most the square of `reach`, which must fit.
Tensor square_distances_to_sites(Stage& stage, const Tensor& mask, Sites sites, std::int64_t reach);

}  // namespace pipeline_runtime::stages
