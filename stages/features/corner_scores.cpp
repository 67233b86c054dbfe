#include "stages/features/corner_scores.hpp"

#include <fmt/core.h>

#include "stages/primitives/sort.hpp"
#include "stages/stencil/window.hpp"

namespace pipeline_runtime::stages {
namespace {

Value lies_within_margin(const Index& at, const Tensor& image, std::int64_t margin) {
  return at[0] >= margin && at[0] < image.shape[0] - margin && at[1] >= margin && at[1] < image.shape[1] - margin;
}

/// The image's element with the channel axis that it may have.
Index pixel_of(const Index& at) { return {at[0], at[1], 0}; }

Value is_unmasked(const Stage& stage, const Index& at) {
  return stage.inputs().size() > 1 ? grey_input(stage, 1)(pixel_of(at)) > 0 : 1;
}

Value greatest_neighbour(const Tensor& scores, const Index& at) {
  const Window around(scores, Border::clamp);
  const auto in_row = [&](int dy) {
    return max(max(around.at(at, -1, dy), around.at(at, 1, dy)), around.at(at, 0, dy));
  };
  return max(max(in_row(-1), in_row(1)), max(around.at(at, -1, 0), around.at(at, 1, 0)));
}

/// `cornerMinEigenVal` with a block and an aperture of 3. Its sums are exact, and so are their floats.
Tensor least_eigenvalues(Stage& stage, const Tensor& image) {
  constexpr double kUnit = 1.0 / (4 * 3 * 255);
  constexpr std::int64_t kMostSlope = std::int64_t{4} * 255;
  const Shape plane = {image.shape[0], image.shape[1]};
  const Window grey(image, Border::mirror);
  const auto sobel = [&](const Index& at, int u, int v) {
    const auto difference = [&](int across) {
      return grey.at(pixel_of(at), across * v + u, across * u + v) -
             grey.at(pixel_of(at), across * v - u, across * u - v);
    };
    return difference(-1) + difference(1) + difference(0) * 2;
  };
  const auto summed_product = [&](int first_u, int second_u) {
    Window products(stage.define({Type::i32, plane},
                                 [&](const Index& at) {
                                   return sobel(at, first_u, 1 - first_u) * sobel(at, second_u, 1 - second_u);
                                 }),
                    Border::mirror);
    products.known = {-kMostSlope * kMostSlope, kMostSlope * kMostSlope};
    return [products](const Index& at) {
      const auto row = [&](int dy) {
        return products.at(at, -1, dy) + products.at(at, 0, dy) + products.at(at, 1, dy);
      };
      return row(-1) + row(0) + row(1);
    };
  };
  const Definition xx = summed_product(1, 1);
  const Definition xy = summed_product(1, 0);
  const Definition yy = summed_product(0, 0);
  return stage.define({Type::f32, plane}, [&](const Index& at) {
    const Value apart = to_float(xx(at) - yy(at));
    const Value mixed = to_float(xy(at) * 2);
    // A GPU's square root leaves its fast path for 0, which every flat pixel would give it.
    const Value root = sqrt(fma(apart, apart, fma(mixed, mixed, 0x1p-60F)));
    return max(to_float(xx(at) + yy(at)) - root, 0.0F) * (kUnit * kUnit / 2);
  });
}

Corners shi_tomasi_corners(Stage& stage, const Tensor& image) {
  const Tensor eigenvalues = least_eigenvalues(stage, image);
  const Tensor peaks = stage.define(eigenvalues, [&](const Index& at) {
    const Value is_peak = eigenvalues(at) >= greatest_neighbour(eigenvalues, at);
    return select(is_peak && lies_within_margin(at, image, 1) && is_unmasked(stage, at), eigenvalues(at), 0.0F);
  });
  // Floats that are not negative are ordered as their bits.
  const Tensor best =
      stage.accumulate({Type::u32, {1}}, Combine::max_of_non_negative, peaks.shape, [&](const Index& at) {
        return Contribution{{0}, select(is_unmasked(stage, at), max(make(Op::bits_of, {eigenvalues(at)}), 0), 0)};
      });
  const Value floor = make(Op::from_bits, {min(best({0}), INT32_MAX)}) * stage.live_number("quality");
  return {peaks, sort_above(stage, peaks, max(floor, 0.0F))};
}

/// Over all arcs of nine on a ring of 16, the `outer` extreme of each one's `inner` extreme.
template <class Extreme>
Value over_arcs(const std::vector<Value>& ring, Extreme outer, Extreme inner) {
  const auto at = [&](int i) { return ring[i % ring.size()]; };
  const auto of_four = [&](int i) { return inner(inner(at(i), at(i + 1)), inner(at(i + 2), at(i + 3))); };
  // Two arcs share eight pixels.
  const auto of_two_arcs = [&](int i) { return inner(inner(of_four(i + 1), of_four(i + 5)), outer(at(i), at(i + 9))); };
  Value extreme = of_two_arcs(0);
  for (int i = 2; i < std::ssize(ring); i += 2) extreme = outer(extreme, of_two_arcs(i));
  return extreme;
}

/// FAST 9/16. A pixel's score is the greatest threshold at which it is a corner.
Corners fast_corners(Stage& stage, const Tensor& image) {
  constexpr int kRadius = 3;
  constexpr std::array<int, 16> kSine = {0, 1, 2, 3, 3, 3, 2, 1, 0, -1, -2, -3, -3, -3, -2, -1};
  const Window grey(image, Border::clamp);
  const Tensor scores = stage.define({Type::u8, {image.shape[0], image.shape[1]}}, [&](const Index& at) {
    std::vector<Value> ring;
    for (std::size_t i = 0; i < kSine.size(); ++i)
      ring.push_back(grey.at(pixel_of(at), kSine.at(i), kSine.at((i + 4) % kSine.size())));
    const Value centre = image(pixel_of(at));
    const Value contrast = max(over_arcs(ring, max, min) - centre, centre - over_arcs(ring, min, max));
    return select(lies_within_margin(at, image, kRadius), max(contrast - 1, 0), 0);
  });
  const Tensor peaks = stage.define(scores, [&](const Index& at) {
    return select(scores(at) > greatest_neighbour(scores, at) && is_unmasked(stage, at), scores(at), 0);
  });
  const Value floor = stage.source_of("threshold") != nullptr
                          ? max(stage.live_number("threshold") - 1, 0.0F)
                          : stage.live(std::max(stage["threshold"].number() - 1, 0.0));
  return {peaks, sort_above(stage, peaks, floor)};
}

}  // namespace

const Tensor& grey_input(const Stage& stage, std::size_t index) {
  const Tensor& in = stage.input(index);
  const bool is_plane = (in.rank() == 2 || (in.rank() == 3 && in.shape[2] == 1)) && !in.planar && !in.stacked;
  if (!is_plane || in.type != Type::u8 || in.is(Format::Family::bayer)) {
    stage.fail(
        fmt::format("{} reads one channel of u8, and {} is {}; put 'color' with 'to: mono8', or 'convert', before it",
                    stage.op(), quote(in.name), in.describe()));
  }
  const Tensor& first = stage.input();
  if (in.shape[0] != first.shape[0] || in.shape[1] != first.shape[1]) {
    stage.fail(fmt::format("{} is {} and {} is {}; they must have the same size", quote(first.name), first.describe(),
                           quote(in.name), in.describe()));
  }
  return in;
}

std::vector<Parameter> corner_parameters(std::string_view most, std::string_view min_distance) {
  return {
      parameter::word("method", {"shi_tomasi", "fast"}, "`goodFeaturesToTrack`, or FAST 9/16 with its suppression")
          .otherwise("shi_tomasi"),
      parameter::integer("max", "the list's capacity").otherwise(most).within(1, kMaxListCapacity),
      parameter::number("quality", "Shi-Tomasi: a score must be above this share of the best")
          .otherwise("0.01")
          .within(0, 1)
          .live(),
      parameter::number("threshold", "FAST: the arc must differ from the centre by more than this")
          .otherwise("20")
          .within(0, 255)
          .live(),
      parameter::number("min_distance", "a corner nearer than this to a kept point is dropped")
          .otherwise(min_distance)
          .within(0, kInfinity),
      parameter::size("grid", "cells across and down; each gets at most its share of `max`, rounded up").optional()};
}

SpreadRule spread_rule(const Stage& stage) {
  const Size image = grey_input(stage, 0).size();
  const Size grid = stage.has("grid") ? stage["grid"].size() : Size{1, 1};
  if (grid.width > image.width || grid.height > image.height) {
    stage["grid"].fail(fmt::format("counts cells, and has more of them than the image of {}x{} has pixels", image.width,
                                   image.height));
  }
  return {image, stage.integer("max"), stage["min_distance"].number(), grid};
}

Corners find_corners(Stage& stage) {
  const Tensor& image = grey_input(stage, 0);
  if (stage.inputs().size() > 1) grey_input(stage, 1);
  return stage["method"].text() == "fast" ? fast_corners(stage, image) : shi_tomasi_corners(stage, image);
}

}  // namespace pipeline_runtime::stages
