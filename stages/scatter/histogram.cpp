#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "stages/map/elementwise.hpp"

namespace pipeline_runtime::stages {
namespace {

constexpr std::int64_t kMaxBins = 1 << 24;

struct Binning {
  std::int64_t bins = 0;
  double low = 0;
  double high = 0;
};

Binning read_binning(const Stage& stage) {
  const Type type = stage.input().type;
  if (!stage.has("range")) {
    if (type != Type::u8 && type != Type::u16)
      stage.fail(fmt::format("a histogram of {} needs 'range'; give [low, high]", name_of(type)));
    return {stage.integer("bins"), 0, static_cast<double>(range_of(type).high + 1)};
  }
  const std::vector<double> range = stage["range"].numbers().values;
  if (range.size() != 2 || range[0] >= range[1]) stage["range"].fail("must be [low, high], with low below high");
  return {stage.integer("bins"), range[0], range[1]};
}

/// In integers, after scaling the limits until they are whole too. Nothing if that would overflow.
std::optional<Contribution> exact_bin(const Value& x, const Binning& binning) {
  const auto is_integer = [](double limit) {
    return std::abs(limit - std::round(limit)) < 1e-9 && std::abs(limit) < 0x1p36;
  };
  for (std::int64_t scale = 1; scale <= 10'000; ++scale) {
    const auto factor = static_cast<double>(scale);
    if (!is_integer(binning.low * factor) || !is_integer(binning.high * factor)) continue;
    const std::int64_t low = std::llround(binning.low * factor);
    const std::int64_t span = std::llround(binning.high * factor) - low;
    if (span == 0) break;
    const std::int64_t common = std::gcd(span, binning.bins);
    const Value offset = x * scale - low;
    return Contribution{
        {clamp(offset, 0, span - 1) * (binning.bins / common) / (span / common)}, 1, is_inside(offset, span)};
  }
  return std::nullopt;
}

Contribution float_bin(const Value& x, const Binning& binning) {
  const Value bin = floor((x - binning.low) * (static_cast<double>(binning.bins) / (binning.high - binning.low)));
  return {{min(cast(bin, Type::i32), binning.bins - 1)}, 1, x >= binning.low && x < binning.high};
}

Tensor histogram(Stage& stage) {
  const Tensor& in = stage.input();
  const Binning binning = read_binning(stage);
  const Definition mask =
      stage.inputs().size() > 1 ? broadcast(stage, stage.input(1), in) : [](const Index&) { return 1; };
  const bool has_channels = in.channel_axis() >= 0;
  const Spec counts{Type::u32, has_channels ? Shape{in.channels(), binning.bins} : Shape{binning.bins}};
  return stage.result(stage.accumulate(counts, Combine::add, in.shape, [&](const Index& at) {
    const Value x = in(at);
    Contribution count = (x->real ? std::nullopt : exact_bin(x, binning)).value_or(float_bin(x, binning));
    count.condition = count.condition && !equal(mask(at), 0);
    if (has_channels) count.slot.insert(count.slot.begin(), at[in.channel_axis()]);
    return count;
  }));
}

}  // namespace

void declare_histogram(Registry& registry) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  registry.push_back(
      {.op = "histogram",
       .help = "Counts as u32 [bins], or [C,bins]. Bins are half-open, the last too; NaN and values outside are not "
               "counted. A second input is a mask.",
       .example = "in: [gray, mask], bins: 64",
       .max_inputs = 2,
       .parameters = {parameter::integer("bins", "how many").otherwise("256").within(1, kMaxBins),
                      parameter::numbers("range", "[low, high]; the whole type for u8 and u16, else required")
                          .optional()
                          .within(-kLargest, kLargest)},
       .lower = histogram});
}

}  // namespace pipeline_runtime::stages
