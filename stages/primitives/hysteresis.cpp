#include "stages/primitives/hysteresis.hpp"

#include "stages/primitives/forest.hpp"
#include "stages/primitives/runs.hpp"

namespace pipeline_runtime::stages {
namespace {

void keep_strong_components_on_cpu(const PrimitiveCall& call) {
  grow_forest(call, true);
  const std::uint32_t* bits = call.tensor<const std::uint32_t>("bits")[0];
  const runs::ByRun parents(call, "parents");
  const HostRows image = call.tensor<std::uint8_t>("image");
  // In raster order, so that a run's parent already points at the root.
  for (std::int64_t y = 0, word = 0; y < image.rows(); ++y) {
    std::fill_n(image[y], image.columns(), 0);
    for (std::int64_t x = 0; x < image.columns(); x += runs::kWordBits, ++word) {
      runs::for_each_run(word, bits[word], [&](std::int32_t run, int first, int length) {
        if (parents[run] != runs::kMarked) parents[run] = parents[parents[run]];
        if (parents[run] == runs::kMarked) std::fill_n(image[y] + x + first, length, 255);
      });
    }
  }
}

}  // namespace

Tensor keep_strong_components(Stage& stage, const Tensor& mask, const Spec& image) {
  Primitive primitive = ForestPrimitive(stage, mask, true, "mark_pieces").primitive;
  Tensor kept = stage.add_tensor(image);
  primitive.name = "hysteresis";
  primitive.operands.push_back({"image", kept.id, Primitive::Use::written});
  primitive.launches.push_back({"paint_marked", runs::kTileThreads, runs::count_tiles(mask.size())});
  primitive.on_cpu = keep_strong_components_on_cpu;
  stage.add_primitive(std::move(primitive));
  return kept;
}

}  // namespace pipeline_runtime::stages
