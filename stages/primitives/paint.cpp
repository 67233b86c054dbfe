#include "stages/primitives/components.hpp"
#include "stages/primitives/runs.hpp"

namespace pipeline_runtime::stages {
namespace {

void paint_on_cpu(const PrimitiveCall& call) {
  const runs::LabelsOfRuns labels(call);
  const HostRows image = call.tensor<std::int32_t>("image");
  call.for_each(ceil_div(image.rows(), runs::kTileRows), [&](std::int64_t band) {
    for (std::int64_t y = band * runs::kTileRows; y < std::min(image.rows(), (band + 1) * runs::kTileRows); ++y) {
      std::fill_n(image[y], image.columns(), 0);
      labels.for_each_in_row(
          y, [&](std::int32_t label, std::int64_t x, int length) { std::fill_n(image[y] + x, length, label); });
    }
  });
}

}  // namespace

Tensor paint_labels(Stage& stage, const Components& components, const Heaviest& heaviest, const Spec& image) {
  Tensor painted = stage.add_tensor(image);
  stage.add_primitive(
      {.name = "paint",
       .operands = {{"bits", components.bits.id},
                    {"parents", components.parents.id},
                    {"labels", heaviest.labels.id},
                    {"image", painted.id, Primitive::Use::written}},
       .constants = {{"kHeight", components.size.height}, {"kWords", runs::words_across(components.size)}},
       .launches = {{"paint_labels", runs::kTileThreads, runs::count_tiles(components.size),
                     (runs::kRunsOfWord + 1) * runs::kTileBytes}},
       .on_cpu = paint_on_cpu});
  return painted;
}

}  // namespace pipeline_runtime::stages
