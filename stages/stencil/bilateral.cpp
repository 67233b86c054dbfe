#include <fmt/core.h>

#include <cmath>

#include "stages/mask/masks.hpp"
#include "stages/stencil/window.hpp"

namespace pipeline_runtime::stages {
namespace {

constexpr int kMaxBilateralSide = 255;
/// Those of a side of 9. More are taken in a loop.
constexpr std::size_t kMaxUnrolledNeighbours = 48;

struct Neighbour {
  Value dx;
  Value dy;
  Value closeness;  ///< Its weight for its distance.
};

/// The neighbours within a circle, less its centre.
class Disc {
 public:
  explicit Disc(Stage& stage) {
    const Setting& size = stage["size"];
    if (stage.integer("size") % 2 == 0) size.fail("must be odd, so that the window has a centre");
    const auto radius = static_cast<int>(stage.integer("size") / 2);
    const double sigma = stage["sigma_space"].number();
    std::vector<double> rows;
    for (int dy = -radius; dy <= radius; ++dy) {
      for (int dx = -radius; dx <= radius; ++dx) {
        const int square = dx * dx + dy * dy;
        if (square == 0 || square > radius * radius) continue;
        const double closeness = std::exp(-0.5 * square / sigma / sigma);
        neighbours_.push_back({dx, dy, closeness});
        rows.insert(rows.end(), {1.0 * dx, 1.0 * dy, closeness});
      }
    }
    if (neighbours_.size() > kMaxUnrolledNeighbours)
      table_ = stage.table(Type::f32, {std::ssize(neighbours_), 3}, rows);
    reach_ = radius;
  }

  /// The sum of the products of the pairs that `factors` gives.
  [[nodiscard]] Value dot(const std::function<std::vector<Value>(const Neighbour&)>& factors) const {
    if (table_) {
      return fold(Op::fold_dot, std::ssize(neighbours_), [&](const Value& step) {
        const auto offset = [&](int axis) { return clamp(cast((*table_)({step, axis}), Type::i32), -reach_, reach_); };
        return factors({offset(0), offset(1), (*table_)({step, 2})});
      });
    }
    std::vector<Value> all;
    for (const Neighbour& neighbour : neighbours_) std::ranges::copy(factors(neighbour), std::back_inserter(all));
    return fold_unrolled(Op::fold_dot, all);
  }

 private:
  std::vector<Neighbour> neighbours_;
  std::optional<Tensor> table_;
  int reach_ = 0;
};

/// The weight for a difference in colour. For u8 it is looked up.
std::function<Value(const Value&)> likeness_of(Stage& stage, const Tensor& in) {
  const Value sigma = stage.live_number("sigma_color");
  const Value scale = min(std::sqrt(0.5) / sigma, 1e30F);
  const auto bell = [scale](const Value& difference) { return decay(difference * scale * (difference * scale)); };
  if (in.type != Type::u8) return bell;
  const Tensor table =
      stage.define({Type::f32, {255 * in.channels() + 1}}, [&](const Index& at) { return bell(to_float(at[0])); });
  return [table](const Value& difference) { return table({difference}); };
}

Tensor bilateral(Stage& stage) {
  const Tensor& in = stage.image();
  if (!in.is_depth()) stage.require_blendable();
  if (in.channels() > kMaxPixelChannels)
    stage.fail(fmt::format("bilateral reads up to {} channels, and {} is {}", kMaxPixelChannels, quote(in.name),
                           in.describe()));
  const Window window(in, border_of(stage));
  const Disc disc(stage);
  const auto likeness = likeness_of(stage, in);
  return stage.result(in.recomputed(in.type), [&](const Index& at) {
    const auto sample = [&](const Neighbour& from, const Value& channel) {
      return window.at({at[0], at[1], channel}, from.dx, from.dy);
    };
    const auto takes_part = [&](const Neighbour& from) {
      Value holds = 1;
      for (int c = 0; c < in.channels(); ++c)
        holds = holds && in.is_valid(sample(from, c)) && is_finite(sample(from, c));
      return holds;
    };
    const auto likeness_to_centre = [&](const Neighbour& from) {
      Value difference = 0;
      for (int c = 0; c < in.channels(); ++c) difference = difference + abs(sample(from, c) - sample({}, c));
      return select(takes_part(from), likeness(difference), 0.0F);
    };
    // The mean of the differences from the centre, which leaves a flat region just as it is.
    const Value channel = in.rank() == 3 ? at[2] : 0;
    const Value centre = to_float(sample({}, channel));
    const Value shift = disc.dot([&](const Neighbour& from) {
      const Value difference = to_float(sample(from, channel)) - centre;
      return std::vector{likeness_to_centre(from) * from.closeness, select(takes_part(from), difference, 0.0F)};
    });
    const Value weight = disc.dot([&](const Neighbour& from) {
      return std::vector{likeness_to_centre(from), from.closeness};
    });
    return select(takes_part({}), centre + shift / (weight + 1.0F), centre);
  });
}

}  // namespace

void declare_bilateral(Registry& registry) {
  registry.push_back(
      {.op = "bilateral",
       .help = "`bilateralFilter`: a blur that keeps edges. NaN, infinity and invalid depth take no part, and stay.",
       .example = "in: camera, sigma_color: 30, sigma_space: 2",
       .yields_to_custom = true,
       .parameters =
           {parameter::integer("size", "the round window's diameter; odd").otherwise("5").within(3, kMaxBilateralSide),
            parameter::number("sigma_color", "in the tensor's own units, of the sum of the channels' differences")
                .positive()
                .live(),
            parameter::number("sigma_space", "in pixels").positive(), border_parameter()},
       .lower = bilateral});
}

}  // namespace pipeline_runtime::stages
