#include <fmt/core.h>

#include "stages/gather/sampling.hpp"

namespace pipeline_runtime::stages {
namespace {

/// What a slice keeps of the meaning of a tensor's axes.
Spec sliced(const Spec& in, int axis, std::int64_t start, std::int64_t length) {
  Spec result = in;
  result.shape[axis] = length;
  if (length == in.shape[axis]) return result;
  if (axis == in.channel_axis()) {
    result.format = nullptr;
    return result;
  }
  if (in.stacked && axis == 0) {
    if (!in.geometry.empty()) result.geometry.assign(&in.geometry[start], &in.geometry[start] + length);
    return result;
  }
  if (in.planar || in.stacked || in.rank() < 2 || in.rank() > 3) return in.rearranged(result.shape);
  const auto shift = static_cast<double>(start);
  return moved(in, result.size(), axis == 0 ? translation(0, shift) : translation(shift, 0));
}

Tensor slice(Stage& stage) {
  const Tensor& in = stage.input();
  const int axis = stage.axis("axis", in.rank());
  const std::int64_t extent = in.shape[axis];
  const auto bound = [&](std::string_view key) {
    const std::int64_t given = stage.has(key) ? stage.integer(key) : extent;
    return std::clamp<std::int64_t>(given < 0 ? given + extent : given, 0, extent);
  };
  const std::int64_t start = bound("start");
  const std::int64_t stop = bound("stop");
  if (stop <= start) {
    stage.fail(fmt::format("from {} to {} leaves nothing of axis {} of {}, which is {}", start, stop, axis,
                           quote(in.name), in.describe()));
  }
  return stage.result(sliced(in, axis, start, stop - start), [&](Index at) {
    at[axis] = at[axis] + start;
    return in(at);
  });
}

}  // namespace

void declare_slice(Registry& registry) {
  registry.push_back(
      {.op = "slice",
       .help = "NumPy's `start:stop` along one axis. Negative numbers count from the end.",
       .example = "in: planes, axis: 0, start: 1, stop: 2",
       .yields_to_custom = true,
       .parameters = {parameter::integer("axis", "the axis to cut").otherwise("0"),
                      parameter::integer("start", "the first index").otherwise("0"),
                      parameter::integer("stop", "the index after the last; the end by default").optional()},
       .lower = slice});
}

}  // namespace pipeline_runtime::stages
