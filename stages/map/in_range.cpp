#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {
namespace {

constexpr std::int64_t kMaxRangeChannels = 64;

LiveNumbers read_ends(Stage& stage, std::string_view key) {
  LiveNumbers ends = stage.live_numbers(key);
  const Tensor& in = stage.input();
  if (ends.values.size() != 1 && std::ssize(ends.values) != in.channels()) {
    stage[key].fail(fmt::format("has {} numbers, and {} has {} channel(s); give one, or one for each",
                                ends.values.size(), in.describe(), in.channels()));
  }
  return ends;
}

/// For integers it is rounded, as in OpenCV, and narrowed so that they are compared in their own width.
Value end_for(Stage& stage, const LiveNumbers& ends, std::int64_t channel) {
  const std::size_t index = channel % ends.values.size();
  const Type type = stage.input().type;
  if (is_float(type)) return ends.values[index];
  const Range range = {range_of(type).low - 1, range_of(type).high + 1};
  if (ends.known) {
    const double rounded = std::clamp(std::nearbyint((*ends.known)[index]), static_cast<double>(range.low),
                                      static_cast<double>(range.high));
    return stage.live(static_cast<std::int64_t>(rounded), range);
  }
  return size_of(type) == 4 ? call(Op::round, {ends.values[index]})
                            : clamp(cast(ends.values[index], Type::i32), range.low, range.high);
}

Tensor in_range(Stage& stage) {
  const Tensor& in = stage.input();
  if (in.channels() > kMaxRangeChannels)
    stage.fail(fmt::format("in_range reads up to {} channels, and {} is {}", kMaxRangeChannels, quote(in.name),
                           in.describe()));
  const LiveNumbers lows = read_ends(stage, "low");
  const LiveNumbers highs = read_ends(stage, "high");
  struct Interval {
    Value low;
    Value high;
    Value wraps;
  };
  std::vector<Interval> intervals;
  for (std::int64_t channel = 0; channel < in.channels(); ++channel) {
    intervals.push_back({end_for(stage, lows, channel), end_for(stage, highs, channel),
                         lows.values[channel % lows.values.size()] > highs.values[channel % highs.values.size()]});
  }
  Spec mask = in.with_channels(1).recomputed(Type::u8);
  mask.format = in.format != nullptr ? find_format("mono8") : nullptr;
  mask.colored = false;
  return stage.result(mask, [&](Index at) {
    const int axis = in.channel_axis();
    at.resize(mask.rank());
    if (axis >= 0) at.insert(at.begin() + axis, 0);
    Value is_in = 1;
    for (std::int64_t channel = 0; const auto& [low, high, wraps] : intervals) {
      if (axis >= 0) at[axis] = channel++;
      const Value x = in(at);
      is_in = is_in && in.is_valid(x) && select(wraps, x >= low || x <= high, x >= low && x <= high);
    }
    return select(is_in, 255, 0);
  });
}

}  // namespace

void declare_in_range(Registry& registry) {
  const auto end = [](std::string_view name, std::string_view help) {
    return parameter::numbers(name, help).or_infinite().live();
  };
  registry.push_back(
      {.op = "in_range",
       .help = "`inRange`: 255 where every channel lies from `low` to `high`, else 0, as u8. A channel whose `low` is "
               "above its `high` wraps round, as red's hue needs. NaN and invalid depth give 0.",
       .example = "in: camera, low: [150, 0, 0], high: [255, 90, 90]",
       .yields_to_custom = true,
       .parameters = {end("low", "the least value; one number, or one for each channel"),
                      end("high", "the greatest, likewise")},
       .lower = in_range});
}

}  // namespace pipeline_runtime::stages
