#include "stages/gather/sampling.hpp"

namespace pipeline_runtime::stages {
namespace {

Tensor pad(Stage& stage) {
  const Tensor& in = stage.image();
  const std::int64_t left = stage.integer("left");
  const std::int64_t top = stage.integer("top");
  const Size size = {left + in.shape[1] + stage.integer("right"), top + in.shape[0] + stage.integer("bottom")};
  const Definition fill = fill_of(stage, 0);
  return stage.result(
      moved(in, size, translation(static_cast<double>(-left), static_cast<double>(-top))), [&](const Index& at) {
        const Value x = at[1] - left;
        const Value y = at[0] - top;
        return select(is_inside(x, in.shape[1]) && is_inside(y, in.shape[0]), pixel_at(in, at, x, y), fill(at));
      });
}

}  // namespace

void declare_pad(Registry& registry) {
  const auto side = [](std::string_view name) {
    return parameter::integer(name, "pixels to add").otherwise("0").within(0, kMaxElements);
  };
  registry.push_back({.op = "pad",
                      .help = "Adds pixels around the image.",
                      .example = "in: camera, top: 8, bottom: 8",
                      .parameters = {side("left"), side("top"), side("right"), side("bottom"),
                                     fill_parameter("the new pixels: 0, or invalid for depth")},
                      .lower = pad});
}

}  // namespace pipeline_runtime::stages
