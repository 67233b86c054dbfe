#include "stages/primitives/compact.hpp"

#include "runtime/program/primitive.hpp"

namespace pipeline_runtime::stages {
namespace {

constexpr int kThreads = 256;
constexpr std::int64_t kFlagsOfThread = 16;
constexpr std::int64_t kSharedBytes = 64;

void compact_on_cpu(const PrimitiveCall& call) {
  const HostRows flags = call.tensor<const std::uint8_t>("flags");
  std::int32_t* positions = call.tensor<std::int32_t>("positions")[0];
  std::int32_t count = 0;
  for (std::int32_t position = 0; position < flags.columns(); ++position) {
    positions[count] = position;
    count += flags[0][position] != 0 ? 1 : 0;
  }
  call.tensor<std::int32_t>("count")[0][0] = count;
}

}  // namespace

Selection compact(Stage& stage, const Tensor& flags) {
  using enum Primitive::Use;
  const std::int64_t tiles = ceil_div(flags.shape[0], kThreads * kFlagsOfThread);
  Selection kept{stage.add_tensor({Type::i32, flags.shape}), stage.add_tensor({Type::i32, {1}})};
  Primitive primitive{
      .name = "compact",
      .operands = {{"flags", flags.id},
                   {"positions", kept.positions.id, written},
                   {"count", kept.count.id, written},
                   {"tile_counts", stage.add_tensor({Type::i32, {tiles}}).id, written, Primitive::Needed::on_gpu}},
      .constants = {{"kThreads", kThreads}},
      .on_cpu = compact_on_cpu};
  if (tiles > 1) primitive.launches.push_back({"count_tiles", kThreads, tiles, kSharedBytes});
  primitive.launches.push_back({"write_positions", kThreads, tiles, kSharedBytes});
  stage.add_primitive(std::move(primitive));
  return kept;
}

}  // namespace pipeline_runtime::stages
