#include <fmt/core.h>

#include "stages/gather/sampling.hpp"

namespace pipeline_runtime::stages {
namespace {

Tensor crop(Stage& stage) {
  const Tensor& in = stage.image();
  const Size size = stage["size"].size();
  const auto written = [&](std::string_view key) { return stage.source_of(key) != nullptr ? 0 : stage.integer(key); };
  const std::int64_t left = written("x");
  const std::int64_t top = written("y");
  if (left + size.width > in.shape[1] || top + size.height > in.shape[0]) {
    stage["size"].fail(fmt::format("at x = {}, y = {} reaches outside the {}x{} input; the crop must lie inside", left,
                                   top, in.shape[1], in.shape[0]));
  }
  Spec result = moved(in, size, translation(static_cast<double>(left), static_cast<double>(top)));
  const auto position = [&](std::string_view key, std::int64_t last) {
    if (stage.source_of(key) == nullptr) return stage.live(written(key), {0, last});
    if (in.is(Format::Family::bayer))
      stage[key].fail("could change the mosaic's pattern from frame to frame; convert it with 'color' first");
    result = displaced(result);
    return clamp(cast(stage.live_number(key), Type::i32), 0, last);
  };
  const Value x = position("x", in.shape[1] - size.width);
  const Value y = position("y", in.shape[0] - size.height);
  return stage.result(result, [&](const Index& at) { return pixel_at(in, at, at[1] + x, at[0] + y); });
}

}  // namespace

void declare_crop(Registry& registry) {
  registry.push_back(
      {.op = "crop",
       .help = "A rectangle, which must lie inside the image.",
       .example = "in: camera, x: 160, y: 120, size: 320x240",
       .parameters = {parameter::integer("x", "its left column").otherwise("0").within(0, kMaxElements).live(),
                      parameter::integer("y", "its top row").otherwise("0").within(0, kMaxElements).live(),
                      parameter::size("size", "the result's")},
       .lower = crop});
}

}  // namespace pipeline_runtime::stages
