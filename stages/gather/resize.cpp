#include <algorithm>
#include <cmath>

#include "stages/gather/sampling.hpp"
#include "stages/gather/scaling.hpp"

namespace pipeline_runtime::stages {
namespace {

std::int64_t at_least_one(double side) {
  return static_cast<std::int64_t>(std::clamp<double>(std::nearbyint(side), 1, kMaxElements));
}

Tensor resize(Stage& stage) {
  const Tensor& in = stage.image();
  if (stage.has("size") == stage.has("factor")) stage.fail("resize needs either 'size' or 'factor'; give exactly one");
  const auto by_factor = [&](std::int64_t side) {
    const double scaled = static_cast<double>(side) * stage["factor"].number();
    if (std::nearbyint(scaled) < 1) stage["factor"].fail("leaves no pixels; make it larger");
    return at_least_one(scaled);
  };
  const Size size = stage.has("size") ? stage["size"].size() : Size{by_factor(in.shape[1]), by_factor(in.shape[0])};
  const Scaled scaled = scale_image(stage, in, size, method_of(stage));
  return stage.result(in.resampled(size, scaled.to_source), scaled.pixels);
}

Tensor letterbox(Stage& stage) {
  const Tensor& in = stage.image();
  const Size box = stage["size"].size();
  const auto ratio = [](std::int64_t a, std::int64_t b) { return static_cast<double>(a) / static_cast<double>(b); };
  const Size fitted = box.width * in.shape[0] <= box.height * in.shape[1]
                          ? Size{box.width, at_least_one(ratio(in.shape[0] * box.width, in.shape[1]))}
                          : Size{at_least_one(ratio(in.shape[1] * box.height, in.shape[0])), box.height};
  const bool is_centred = stage["anchor"].text() == "center";
  const std::int64_t left = is_centred ? (box.width - fitted.width) / 2 : 0;
  const std::int64_t top = is_centred ? (box.height - fitted.height) / 2 : 0;
  const Scaled scaled = scale_image(stage, in, fitted, method_of(stage));
  const Definition fill = fill_of(stage, 114);
  const Matrix3 to_source =
      product(scaled.to_source, translation(static_cast<double>(-left), static_cast<double>(-top)));
  return stage.result(in.resampled(box, to_source), [&](const Index& at) {
    Index inner = at;
    inner[0] = at[0] - top;
    inner[1] = at[1] - left;
    return select(is_inside(inner[1], fitted.width) && is_inside(inner[0], fitted.height), scaled.pixels(inner),
                  fill(at));
  });
}

}  // namespace

void declare_resize(Registry& registry) {
  const Parameter method = method_parameter({"linear", "nearest", "area", "cubic"});
  registry.push_back(
      {.op = "resize",
       .help = "`resize`. `nearest` reads the pixel `x * in / out`, in integers.",
       .example = "in: camera, size: 320x240, method: area",
       .parameters =
           {parameter::size("size", "the result's").optional(),
            parameter::number("factor", "picks the size instead, each side rounded half to even").optional().positive(),
            method},
       .lower = resize});
  registry.push_back(
      {.op = "letterbox",
       .help = "Scales to fit and pads the rest. An odd pixel of padding goes right or below.",
       .example = "in: camera, size: 640x640",
       .parameters = {parameter::size("size", "the result's"), fill_parameter("the padding: 114, or invalid for depth"),
                      parameter::word("anchor", {"center", "top_left"}, "where the picture goes").otherwise("center"),
                      method},
       .lower = letterbox});
}

}  // namespace pipeline_runtime::stages
