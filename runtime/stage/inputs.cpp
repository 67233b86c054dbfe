#include "runtime/stage/inputs.hpp"

#include <fmt/core.h>

namespace pipeline_runtime {

const Tensor& StageInputs::image() const {
  const Tensor& in = input();
  if (in.planar || in.stacked) {
    const std::string_view cause = in.stacked ? "stack" : "planar";
    keys_.fail(fmt::format("{} reads [H,W] or [H,W,C] images, and {} is {}; put it before '{}'", keys_.op(),
                           quote(in.name), in.stacked ? "a stack" : "planar", cause));
  }
  if (in.rank() != 2 && in.rank() != 3) {
    keys_.fail(fmt::format("{} reads [H,W] or [H,W,C] images, and {} is {}; reshape it", keys_.op(), quote(in.name),
                           in.describe()));
  }
  return in;
}

const Camera& StageInputs::camera() const {
  const Tensor& in = image();
  if (in.geometry.empty() || !in.geometry[0].camera) {
    keys_.fail(fmt::format(
        "{} needs a camera, and {} has none; give the pipeline's input a 'calibration', and put no op such as "
        "remap or reshape between",
        keys_.op(), quote(in.name)));
  }
  return *in.geometry[0].camera;
}

void StageInputs::require_blendable() const {
  const auto refuse = [&](std::string_view what, std::string_view fix) {
    keys_.fail(fmt::format("{} mixes neighbours, and {} is {}; {}", keys_.op(), quote(input().name), what, fix));
  };
  if (input().is_depth()) {
    refuse("depth, with holes", "use decimate, fill_holes or temporal, or relabel it with 'format: none' first");
  }
  if (input().is(Format::Family::bayer)) refuse("a Bayer mosaic", "convert it with 'color' first");
}

Type StageInputs::common_type() const {
  for (const Tensor& other : inputs_) {
    if (other.type == input().type || keys_.has("type")) continue;
    keys_.fail(fmt::format("{} is {} and {} is {}; give the result's 'type'", quote(input().name),
                           name_of(input().type), quote(other.name), name_of(other.type)));
  }
  return keys_.result_type(input().type);
}

}  // namespace pipeline_runtime
