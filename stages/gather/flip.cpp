#include "stages/gather/sampling.hpp"

namespace pipeline_runtime::stages {
namespace {

/// Swaps the axes or not, and then reverses either of the source's.
Tensor reorient(Stage& stage, bool swaps, bool reverses_x, bool reverses_y) {
  const Tensor& in = stage.image();
  Matrix3 to_source = swaps ? Matrix3{0, 1, 0, 1, 0, 0, 0, 0, 1} : kIdentity;
  if (reverses_x) to_source = product({-1, 0, static_cast<double>(in.shape[1] - 1), 0, 1, 0, 0, 0, 1}, to_source);
  if (reverses_y) to_source = product({1, 0, 0, 0, -1, static_cast<double>(in.shape[0] - 1), 0, 0, 1}, to_source);
  return stage.result(moved(in, swaps ? Size{in.shape[0], in.shape[1]} : in.size(), to_source), [&](const Index& at) {
    const Value& x = at[swaps ? 0 : 1];
    const Value& y = at[swaps ? 1 : 0];
    return pixel_at(in, at, reverses_x ? in.shape[1] - 1 - x : x, reverses_y ? in.shape[0] - 1 - y : y);
  });
}

Tensor flip(Stage& stage) {
  const std::string& axis = stage["axis"].text();
  return reorient(stage, false, axis != "vertical", axis != "horizontal");
}

Tensor rotate(Stage& stage) {
  const std::int64_t degrees = stage.integer("degrees");
  if (degrees != 90 && degrees != 180 && degrees != 270)
    stage["degrees"].fail("must be 90, 180 or 270; for other angles use 'warp'");
  return reorient(stage, degrees != 180, degrees != 90, degrees != 270);
}

}  // namespace

void declare_flip(Registry& registry) {
  registry.push_back(
      {.op = "flip",
       .help = "Mirrors the image.",
       .example = "in: camera, axis: vertical",
       .parameters = {parameter::word("axis", {"horizontal", "vertical", "both"}, "`horizontal` swaps left and right")
                          .otherwise("horizontal")},
       .lower = flip});
  registry.push_back({.op = "rotate",
                      .help = "Turns the image clockwise.",
                      .example = "in: camera, degrees: 90",
                      .parameters = {parameter::integer("degrees", "90, 180 or 270")},
                      .lower = rotate});
}

}  // namespace pipeline_runtime::stages
