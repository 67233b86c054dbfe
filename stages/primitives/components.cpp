#include "stages/primitives/components.hpp"

#include "stages/primitives/forest.hpp"
#include "stages/primitives/runs.hpp"

namespace pipeline_runtime::stages {
namespace {

void find_components_on_cpu(const PrimitiveCall& call) {
  grow_forest(call, false);
  const HostRows bits = call.tensor<const std::uint32_t>("bits");
  std::uint32_t* roots = call.tensor<std::uint32_t>("roots")[0];
  const runs::ByRun parents(call, "parents");
  const runs::ByRun weights(call, "weights");
  // In raster order, so that a run's parent already points at the root.
  for (std::int64_t word = 0; word < bits.columns(); ++word) {
    roots[word] = 0;
    runs::for_each_run(word, bits[0][word], [&](std::int32_t run, int, int length) {
      const std::int32_t root = parents[run] = parents[parents[run]];
      if (root == run) {
        roots[word] |= 1U << run % runs::kRunsOfWord;
        weights[root] = 0;
      }
      weights[root] += length;
    });
  }
}

}  // namespace

Components find_components(Stage& stage, const Tensor& mask, bool diagonals) {
  auto [bits, parents, primitive] =
      ForestPrimitive(stage, mask, diagonals, "weigh_pieces", (runs::kRunsOfWord + 1) * runs::kTileBytes);
  Components found{mask.size(), bits, stage.add_tensor(bits), parents, stage.add_tensor(parents)};
  primitive.name = "components";
  primitive.operands.push_back({"roots", found.roots.id, Primitive::Use::written});
  primitive.operands.push_back({"weights", found.weights.id, Primitive::Use::written});
  primitive.launches.push_back({"weigh_components", runs::kTileThreads, ceil_div(bits.shape[0], runs::kTileThreads)});
  primitive.on_cpu = find_components_on_cpu;
  stage.add_primitive(std::move(primitive));
  return found;
}

}  // namespace pipeline_runtime::stages
