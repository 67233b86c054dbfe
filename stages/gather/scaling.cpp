#include "stages/gather/scaling.hpp"

#include <numeric>

#include "stages/gather/sampling.hpp"

namespace pipeline_runtime::stages {
namespace {

constexpr int kWeightBits = 11;
/// Up to this, `area` computes a column's mean again for the next pixel, and needs no f32 image in between.
constexpr std::int64_t kMaxCoveredInOnePass = 4;

/// The pixel at or before a position, and the position's distance from it: `rest / denominator`.
struct Split {
  Value first;
  Value rest;
  std::int64_t denominator;

  [[nodiscard]] Value share() const { return rest * (1 / static_cast<double>(denominator)); }
  [[nodiscard]] Value fixed_share() const { return (rest * (2 << kWeightBits) + denominator) / (2 * denominator); }
};

/// One axis. The ratio is in lowest terms, so that at a whole one the compiler sees the constant weights.
struct Axis {
  Axis(std::int64_t source, std::int64_t scaled)
      : extent(source), in(source / std::gcd(source, scaled)), out(scaled / std::gcd(source, scaled)) {}

  [[nodiscard]] Split centre(const Value& at) const {
    const Value position = (at * 2 + 1) * in - out;
    return {position / (2 * out), position % (2 * out), 2 * out};
  }

  /// What `area` does when it enlarges: only the pixels on a source pixel's edge are blends.
  [[nodiscard]] Split edge(const Value& at) const { return {at * in / out, max(at * in % out + in - out, 0), in}; }

  [[nodiscard]] std::int64_t most_covered() const { return ceil_div(in + out - 1, out); }

  [[nodiscard]] Value clamped(const Value& index) const { return through_border(index, extent, Border::clamp); }

  std::int64_t extent;
  std::int64_t in;
  std::int64_t out;
};

/// OpenCV's fixed point for bytes, down to where it drops bits.
Value linear_bytes(const Split& x, const Split& y, const std::function<Value(int, int)>& pixel) {
  constexpr int kOne = 1 << kWeightBits;
  const auto row = [&](int dy, const Value& weight) {
    return (pixel(0, dy) * (kOne - x.fixed_share()) + pixel(1, dy) * x.fixed_share()) / 16 * weight / 65'536;
  };
  if (x.rest == 0 && y.rest == 0) return pixel(0, 0);
  return round_fixed(row(0, kOne - y.fixed_share()) + row(1, y.fixed_share()), 2);
}

Value linear(const Split& split, const std::function<Value(int)>& pixel) {
  return split.rest == 0 ? pixel(0) : fma(split.share(), pixel(1), (1.0F - split.share()) * pixel(0));
}

Value cubic(const Split& split, const std::function<Value(int)>& pixel) {
  if (split.rest == 0) return pixel(0);  // Weights of 0 would still spread NaN.
  constexpr float kA = -0.75F;
  const auto inner = [](const Value& t) { return ((kA + 2) * t - (kA + 3)) * t * t + 1; };
  const Value t = split.share();
  const Value before = ((kA * (t + 1) - 5 * kA) * (t + 1) + 8 * kA) * (t + 1) - 4 * kA;
  const Value after = 1.0F - before - inner(t) - inner(1 - t);
  return fold_unrolled(Op::fold_dot, {before, pixel(-1), inner(t), pixel(0), inner(1 - t), pixel(1), after, pixel(2)});
}

/// The mean of what a pixel covers along one axis.
Value covered_mean(const Definition& image, const Index& at, int dimension, const Axis& axis) {
  const Value start = at[dimension] * axis.in;
  return fold(Op::fold_dot, axis.most_covered(), [&](const Value& step) {
    Index source = at;
    source[dimension] = start / axis.out + step;
    const Value edge = step * axis.out - start % axis.out;
    const Value overlap = axis.out == 1 ? 1 : max(min(edge + axis.out, axis.in) - max(edge, 0), 0);
    return std::vector{overlap * (1 / static_cast<double>(axis.in)), select(overlap > 0, image(source), 0)};
  });
}

}  // namespace

Scaled scale_image(Stage& stage, const Tensor& image, Size size, const std::string& method) {
  const Axis across(image.shape[1], size.width);
  const Axis down(image.shape[0], size.height);
  Matrix3 to_source = resizing(image.size(), size);
  if (method == "nearest") {
    to_source[2] = to_source[5] = 0;
    return {[=](const Index& at) {
              return pixel_at(image, at, at[1] * across.in / across.out, at[0] * down.in / down.out);
            },
            to_source};
  }
  const bool halves = across.in == 2 * across.out && down.in == 2 * down.out;  // Then `linear` is the same mean.
  if (method == "area" && across.in >= across.out && down.in >= down.out && !halves) {
    Spec shorter{Type::f32, image.shape};
    shorter.shape[0] = size.height;
    Definition rows = [=](const Index& at) { return covered_mean(image, at, 0, down); };
    if (std::max(across.most_covered(), down.most_covered()) > kMaxCoveredInOnePass) rows = stage.define(shorter, rows);
    return {[=](const Index& at) { return covered_mean(rows, at, 1, across); }, to_source};
  }
  const bool is_on_edges = method == "area" && !halves;
  const bool is_in_bytes = method != "cubic" && image.type == Type::u8 && !is_float(stage.result_type(image.type));
  const auto pixels = [=](const Index& at) {
    const Split x = is_on_edges ? across.edge(at[1]) : across.centre(at[1]);
    const Split y = is_on_edges ? down.edge(at[0]) : down.centre(at[0]);
    const auto pixel = [&](int dx, int dy) {
      return pixel_at(image, at, across.clamped(x.first + dx), down.clamped(y.first + dy));
    };
    if (is_in_bytes) return linear_bytes(x, y, pixel);
    const auto blend = method == "cubic" ? cubic : linear;
    return blend(y, [&](int dy) { return blend(x, [&](int dx) { return pixel(dx, dy); }); });
  };
  return {pixels, to_source};
}

}  // namespace pipeline_runtime::stages
