#include "stages/gather/lens.hpp"

#include <algorithm>
#include <numbers>
#include <utility>

namespace pipeline_runtime::stages {
namespace {

/// Of x >= 0, within 2 ulp, from operations that give the same bytes on every back end. The polynomial is Cephes's.
Value arctangent(const Value& x) {
  constexpr double kPi = std::numbers::pi;
  const Value is_large = x > 1 + std::numbers::sqrt2;
  const Value is_medium = x > std::numbers::sqrt2 - 1;
  const Value t = select(is_large, -1, select(is_medium, x - 1, x)) / select(is_large, x, select(is_medium, x + 1, 1));
  const Value t2 = t * t;
  const Value tail =
      fma(fma(fma(8.05374449538e-2, t2, -1.38776856032e-1), t2, 1.99777106478e-1), t2, -3.33329491539e-1);
  return select(is_large, kPi / 2, select(is_medium, kPi / 4, 0)) + fma(tail * t2, t, t);
}

/// Of 0 <= x < pi / 2, by Lambert's continued fraction.
Value tangent(const Value& x) {
  Value above = 15.0F;
  Value below = 1.0F;
  for (int odd = 13; odd > 0; odd -= 2) below = std::exchange(above, above * odd - x * x * below);
  return x * below / above;
}

// Newton's method, with differences for derivatives. A ray that then misses its pixel by more than a share of the focal
// length is refused, so too few steps could only give NaN.
constexpr int kNewtonSteps = 8;
constexpr float kMostMiss = 1e-4F;
constexpr float kNudge = 1.0F / 512;

/// The camera matrix, after the projection onto a tilted sensor if there is one.
Matrix3 sensor_matrix(const Camera& camera) {
  if (camera.lens == Camera::Lens::fisheye) return camera.matrix;
  const double x = camera.distortion[12];
  const double y = camera.distortion[13];
  const Matrix3 tilt = product({std::cos(y), 0, -std::sin(y), 0, 1, 0, std::sin(y), 0, std::cos(y)},
                               {1, 0, 0, 0, std::cos(x), std::sin(x), 0, -std::sin(x), std::cos(x)});
  return product(camera.matrix, product({tilt[8], 0, -tilt[2], 0, tilt[8], -tilt[5], 0, 0, 1}, tilt));
}

}  // namespace

Lens::Lens(Stage& stage, const Camera& camera)
    : camera_(camera),
      k_(stage.live(camera.distortion)),
      to_pixel_(stage, sensor_matrix(camera), is_affine(sensor_matrix(camera))) {
  if (!camera.needs_precision) return;
  for (const double k : camera.distortion) k_rest_.push_back(stage.live(k - static_cast<float>(k)));
}

// Horner's rule, which carries along the exact rounding error of each product and each sum.
Value Lens::precise_factor(const std::vector<std::size_t>& indices, const Value& t) const {
  Value sum = k_[indices.back()];
  Value error = k_rest_[indices.back()];
  for (std::size_t left = indices.size(); left-- > 0;) {
    const Value term = left > 0 ? k_[indices[left - 1]] : Value(1.0F);
    const Value rest = left > 0 ? k_rest_[indices[left - 1]] : Value(0.0F);
    const Value scaled = sum * t;
    const Value lost_in_product = fma(sum, t, -1.0F * scaled);
    sum = scaled + term;
    const Value taken = sum - scaled;
    const Value lost_in_sum = (scaled - (sum - taken)) + (term - taken);
    error = fma(error, t, lost_in_product + lost_in_sum + rest);
  }
  return sum + error;
}

std::optional<Value> Lens::series(const std::vector<std::size_t>& indices, const Value& t) const {
  std::optional<Value> sum;
  for (auto index = indices.rbegin(); index != indices.rend(); ++index) {
    if (sum || camera_.distortion[*index] != 0) sum = sum ? fma(*sum, t, k_[*index]) : k_[*index];
  }
  return sum ? std::optional(*sum * t) : std::nullopt;
}

std::array<Value, 2> Lens::bend_pinhole(const Value& x, const Value& y) const {
  const Value r2 = fma(x, x, y * y);
  const Value radial = camera_.needs_precision
                           ? precise_factor({0, 1, 4}, r2) / precise_factor({5, 6, 7}, r2)
                           : (1.0F + series({0, 1, 4}, r2).value_or(0)) / (1.0F + series({5, 6, 7}, r2).value_or(0));
  const Value both = 2 * x * y;
  const auto tangential = [&](const Value& along, const Value& own, const Value& other) {
    return camera_.distortion[2] == 0 && camera_.distortion[3] == 0 ? 0.0F
                                                                    : fma(other, both, own * fma(2 * along, along, r2));
  };
  std::array bent = {fma(x, radial, tangential(x, k_[3], k_[2])), fma(y, radial, tangential(y, k_[2], k_[3]))};
  if (const std::optional<Value> prism = series({8, 9}, r2)) bent[0] = bent[0] + *prism;
  if (const std::optional<Value> prism = series({10, 11}, r2)) bent[1] = bent[1] + *prism;
  return bent;
}

std::array<Value, 2> Lens::bend_fisheye(const Value& x, const Value& y) const {
  const Value r = sqrt(fma(x, x, y * y));
  const Value angle = arctangent(r);
  const Value scale = select(r > 0, fma(angle, series({0, 1, 2, 3}, angle * angle).value_or(0), angle) / r, 1);
  return {x * scale, y * scale};
}

std::array<Value, 2> Lens::operator()(const std::array<Value, 3>& ray) const {
  const Value per_depth = select(ray[2] > 0, 1 / ray[2], kNaN);  // What is behind the camera is outside the image.
  const Value x = ray[0] * per_depth;
  const Value y = ray[1] * per_depth;
  const std::array<Value, 2> bent = camera_.lens == Camera::Lens::fisheye ? bend_fisheye(x, y) : bend_pinhole(x, y);
  const std::array<Value, 3> pixel = to_pixel_(bent[0], bent[1]);
  return {pixel[0] / pixel[2], pixel[1] / pixel[2]};
}

std::array<Value, 2> Lens::unbend_pinhole(const Value& x, const Value& y) const {
  if (std::ranges::all_of(camera_.distortion, [](double k) { return k == 0; })) return {x, y};
  Value u = x;
  Value v = y;
  for (int step = 0; step < kNewtonSteps; ++step) {
    const std::array<Value, 2> here = bend_pinhole(u, v);
    const std::array<Value, 2> right = bend_pinhole(u + kNudge, v);
    const std::array<Value, 2> below = bend_pinhole(u, v + kNudge);
    const std::array jacobian = {right[0] - here[0], below[0] - here[0], right[1] - here[1], below[1] - here[1]};
    const Value scale = kNudge / (jacobian[0] * jacobian[3] - jacobian[1] * jacobian[2]);
    u = u + (jacobian[3] * (x - here[0]) - jacobian[1] * (y - here[1])) * scale;
    v = v + (jacobian[0] * (y - here[1]) - jacobian[2] * (x - here[0])) * scale;
  }
  const std::array<Value, 2> bent = bend_pinhole(u, v);
  // Far outside its view, a polynomial may turn back through the centre.
  const Value is_ray = max(abs(bent[0] - x), abs(bent[1] - y)) < kMostMiss && u * x + v * y >= 0 && is_finite(u + v);
  return {select(is_ray, u, kNaN), select(is_ray, v, kNaN)};
}

std::array<Value, 2> Lens::unbend_fisheye(const Value& x, const Value& y) const {
  const Value r = sqrt(fma(x, x, y * y));
  const auto bent = [&](const Value& angle) {
    return fma(angle, series({0, 1, 2, 3}, angle * angle).value_or(0), angle);
  };
  Value angle = r;
  for (int step = 0; step < kNewtonSteps; ++step)
    angle = angle + (r - bent(angle)) * kNudge / (bent(angle + kNudge) - bent(angle));
  const Value is_ray = abs(bent(angle) - r) < kMostMiss && angle >= 0 && angle < std::numbers::pi / 2;
  const Value scale = select(is_ray, select(r > 0, tangent(angle) / r, 1), kNaN);
  return {x * scale, y * scale};
}

Lens::Rays Lens::rays(Stage& stage) const {
  const std::optional<Matrix3> from_pixel = inverse(sensor_matrix(camera_));
  if (!from_pixel) stage.fail("the camera matrix has no inverse; check the calibration and the stages before this");
  return [*this, unproject = Projection(stage, *from_pixel, is_affine(*from_pixel))](const Value& x, const Value& y) {
    const std::array<Value, 3> bent = unproject(x, y);
    return camera_.lens == Camera::Lens::fisheye ? unbend_fisheye(bent[0] / bent[2], bent[1] / bent[2])
                                                 : unbend_pinhole(bent[0] / bent[2], bent[1] / bent[2]);
  };
}

}  // namespace pipeline_runtime::stages
