// OpenCV's lens models.
#pragma once

#include "stages/gather/sampling.hpp"

namespace pipeline_runtime::stages {

/// From a ray to the pixel where a camera sees it. The calibration is live, so robots that differ only in its numbers
/// share their kernels.
class Lens {
 public:
  Lens(Stage& stage, const Camera& camera);
  std::array<Value, 2> operator()(const std::array<Value, 3>& ray) const;
  using Rays = std::function<std::array<Value, 2>(const Value& x, const Value& y)>;
  /// The other way: x and y of a pixel's ray at depth 1. They are NaN where the lens has no such ray.
  [[nodiscard]] Rays rays(Stage& stage) const;

 private:
  /// `k[0] * t + k[1] * t^2 + ...` for the coefficients with these indices, as far as they are not zero.
  [[nodiscard]] std::optional<Value> series(const std::vector<std::size_t>& indices, const Value& t) const;
  /// `1 + series(indices, t)`, as if computed with twice the digits.
  [[nodiscard]] Value precise_factor(const std::vector<std::size_t>& indices, const Value& t) const;
  [[nodiscard]] std::array<Value, 2> bend_pinhole(const Value& x, const Value& y) const;
  [[nodiscard]] std::array<Value, 2> bend_fisheye(const Value& x, const Value& y) const;
  [[nodiscard]] std::array<Value, 2> unbend_pinhole(const Value& x, const Value& y) const;
  [[nodiscard]] std::array<Value, 2> unbend_fisheye(const Value& x, const Value& y) const;

  Camera camera_;
  std::vector<Value> k_;
  Projection to_pixel_;
  std::vector<Value> k_rest_;  ///< What f32 loses of each coefficient, where that matters.
};

}  // namespace pipeline_runtime::stages
