#include "stages/primitives/components.hpp"
#include "stages/primitives/runs.hpp"

namespace pipeline_runtime::stages {
namespace {

template <class Pixel>
void paint_on_cpu(const PrimitiveCall& call) {
  const runs::ValuesOfRuns values(call, "values");
  const HostRows image = call.tensor<Pixel>("image");
  call.for_each(ceil_div(image.rows(), runs::kTileRows), [&](std::int64_t band) {
    for (std::int64_t y = band * runs::kTileRows; y < std::min(image.rows(), (band + 1) * runs::kTileRows); ++y) {
      std::fill_n(image[y], image.columns(), 0);
      values.for_each_in_row(y, [&](std::int32_t value, std::int64_t x, int length) {
        std::fill_n(image[y] + x, length, static_cast<Pixel>(sizeof(Pixel) == 1 ? 255 : value));
      });
    }
  });
}

}  // namespace

Tensor paint(Stage& stage, const Components& components, const Tensor& values, const Spec& image) {
  Tensor painted = stage.add_tensor(image);
  const bool is_mask = image.type == Type::u8;
  stage.add_primitive({.name = "paint",
                       .operands = {{"bits", components.bits.id},
                                    {"parents", components.parents.id},
                                    {"values", values.id},
                                    {"image", painted.id, Primitive::Use::written}},
                       .constants = {{"kHeight", components.size.height}, {"kWords", runs::words_across(components.size)}},
                       .launches = {{is_mask ? "paint_mask" : "paint_values", runs::kTileThreads,
                                     runs::count_tiles(components.size),
                                     is_mask ? 0 : (runs::kRunsOfWord + 1) * runs::kTileBytes}},
                       .on_cpu = is_mask ? paint_on_cpu<std::uint8_t> : paint_on_cpu<std::int32_t>});
  return painted;
}

}  // namespace pipeline_runtime::stages
