#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "stages/mask/masks.hpp"
#include "stages/primitives/hysteresis.hpp"
#include "stages/stencil/window.hpp"

namespace pipeline_runtime::stages {
namespace {

struct Gradient {
  Value x;
  Value y;
  Value strength;  ///< With `l2`, the square of the length.
};

/// Of the first channel in which it is strongest.
Gradient gradient_at(const Window& window, const Index& at, bool is_l2) {
  Gradient best;
  for (int channel = 0; channel < window.tensor.channels(); ++channel) {
    const auto p = [&](int dx, int dy) { return window.at({at[0], at[1], channel}, dx, dy); };
    const auto difference = [&](int dy) { return p(1, dy) - p(-1, dy); };
    const auto smoothed = [&](int dy) { return p(-1, dy) + p(1, dy) + p(0, dy) * 2; };
    const Value x = difference(-1) + difference(1) + difference(0) * 2;
    const Value y = smoothed(1) - smoothed(-1);
    const Value strength = is_l2 ? abs(x) * abs(x) + abs(y) * abs(y) : abs(x) + abs(y);
    const Value wins = channel == 0 ? 1 : strength > best.strength;
    best = {select(wins, x, best.x), select(wins, y, best.y), select(wins, strength, best.strength)};
  }
  return best;
}

/// What a strength must be above.
Value strength_limit(Stage& stage, std::string_view key, bool is_l2) {
  const Range range{0, is_l2 ? 1 << 22 : 1 << 11};
  if (stage.source_of(key) != nullptr) {
    const Value limit = max(stage.live_number(key), 0.0F);
    return clamp(cast(floor(is_l2 ? limit * limit : limit), Type::i32), range.low, range.high);
  }
  const double limit = stage[key].number();
  return stage.live(static_cast<std::int64_t>(std::min<double>(is_l2 ? limit * limit : limit, range.high)), range);
}

/// Whether the strength peaks across the edge. A tie goes to the left or upper pixel, and on a diagonal to neither.
Value is_ridge(const Window& strengths, const Index& at, const Gradient& gradient) {
  constexpr int kOne = 1 << 15;
  constexpr int kTangent = 13573;  // Of 22.5 degrees. That of 67.5 is 2 more.
  const auto s = [&](int dx, int dy) { return strengths.at(at, dx, dy); };
  const Value is_across = abs(gradient.y) * kOne < abs(gradient.x) * kTangent;
  const Value is_down = abs(gradient.y) * kOne > abs(gradient.x) * (kTangent + 2 * kOne);
  const Value diagonal = select(gradient.x * gradient.y < 0, max(s(1, -1), s(-1, 1)), max(s(-1, -1), s(1, 1)));
  return s(0, 0) > select(is_across, max(s(-1, 0), s(1, 0) - 1), select(is_down, max(s(0, -1), s(0, 1) - 1), diagonal));
}

Tensor canny(Stage& stage) {
  const Tensor& in = stage.image();
  stage.require_blendable();
  if (in.type != Type::u8 || in.channels() > kMaxPixelChannels) {
    stage.fail(fmt::format("canny reads u8 with up to {} channels, and {} is {}; convert it first", kMaxPixelChannels,
                           quote(in.name), in.describe()));
  }
  const bool is_l2 = stage["mode"].text() == "l2";
  const Value first = strength_limit(stage, "low", is_l2);
  const Value second = strength_limit(stage, "high", is_l2);
  const Window window(in, Border::clamp);
  const Window strengths(stage.define(plane_like(in, is_l2 ? Type::i32 : Type::u16),
                                      [&](const Index& at) { return gradient_at(window, at, is_l2).strength; }),
                         Border::zero);
  // Weak pixels are 1, and strong ones 255.
  const Tensor ridges = stage.define(plane_like(in, Type::u8), [&](const Index& at) {
    const Value strength = strengths.at(at, 0, 0);
    return select(is_ridge(strengths, at, gradient_at(window, at, is_l2)),
                  select(strength > max(first, second), 255, strength > min(first, second)), 0);
  });
  const Spec image = in.channels() == 1 ? in.recomputed(Type::u8) : plane_like(in, Type::u8);
  return stage.result(keep_strong_components(stage, ridges, image));
}

}  // namespace

void declare_canny(Registry& registry) {
  registry.push_back(
      {.op = "canny",
       .help =
           "`Canny` on u8: 255 on the thin edges that are stronger than `low` throughout, and than `high` somewhere.",
       .example = "in: gray, low: 50, high: 150",
       .yields_to_custom = true,
       .parameters =
           {parameter::number("low", "the gradient that continues an edge").within(0, kInfinity).live(),
            parameter::number("high", "the gradient that starts one").within(0, kInfinity).live(),
            parameter::word("mode", {"l1", "l2"}, "abs(x) + abs(y) of `sobel`, or the length").otherwise("l1")},
       .lower = canny});
}

}  // namespace pipeline_runtime::stages
