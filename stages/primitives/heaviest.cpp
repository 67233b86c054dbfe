#include "stages/primitives/components.hpp"
#include "stages/primitives/runs.hpp"

namespace pipeline_runtime::stages {
namespace {

/// A heap holds the best so far, with the worst of them on top.
void select_heaviest_on_cpu(const PrimitiveCall& call) {
  const HostRows roots = call.tensor<const std::uint32_t>("roots");
  const runs::ByRun weights(call, "weights");
  const runs::ByRun labels(call, "labels");
  const auto least_weight = call.number<std::int32_t>("least_weight");
  const std::int64_t most = call.constant("kMost");
  std::uint64_t* keys = call.tensor<std::uint64_t>("keys")[0];
  std::int32_t count = 0;
  for (std::int64_t word = 0; word < roots.columns(); ++word) {
    for (std::uint32_t rest = roots[0][word]; rest != 0; rest &= rest - 1) {
      const auto root = static_cast<std::uint32_t>(runs::kRunsOfWord * word + std::countr_zero(rest));
      const std::uint64_t key = static_cast<std::uint64_t>(weights[root]) << 32 | ~root;
      labels[root] = 0;
      if (weights[root] < least_weight || (count == most && key < keys[0])) continue;
      if (count == most) std::pop_heap(keys, keys + count--, std::greater());
      keys[count++] = key;
      std::push_heap(keys, keys + count, std::greater());
    }
  }
  std::sort_heap(keys, keys + count, std::greater());
  std::int32_t* ranked_weights = call.tensor<std::int32_t>("ranked_weights")[0];
  for (std::int32_t rank = 0; rank < count; ++rank) {
    labels[~static_cast<std::uint32_t>(keys[rank])] = rank + 1;
    ranked_weights[rank] = static_cast<std::int32_t>(keys[rank] >> 32);
  }
  call.tensor<std::int32_t>("count")[0][0] = count;
}

}  // namespace

Heaviest select_heaviest(Stage& stage, const Components& components, const Value& least_weight, std::int64_t most) {
  using enum Primitive::Use;
  constexpr auto on_gpu = Primitive::Needed::on_gpu;
  constexpr int kThreads = 512;
  constexpr std::int64_t kBins = 2048;
  constexpr std::int64_t kSharedBytes = 4 * kBins + 256;
  // A thread looks at one of the earlier blocks' counts, so there are no more blocks than threads.
  const std::int64_t words = components.roots.shape[0];
  const std::int64_t steps = ceil_div(words, kThreads * kThreads);
  const std::int64_t blocks = ceil_div(words, steps * kThreads);
  const std::int64_t longest = std::max(most, components.size.width * components.size.height / (kBins - 1));
  Heaviest heaviest{stage.add_tensor(components.weights), stage.add_tensor({Type::i32, {most}}),
                    stage.add_tensor({Type::i32, {1}})};
  stage.add_primitive(
      {.name = "heaviest",
       .operands = {{"roots", components.roots.id},
                    {"weights", components.weights.id},
                    {"labels", heaviest.labels.id, written},
                    {"ranked_weights", heaviest.weights.id, written},
                    {"count", heaviest.count.id, written},
                    {"keys", stage.add_tensor({Type::i64, {longest}}).id, written},
                    {"listed", stage.add_tensor({Type::i32, {1}}).id, cleared, on_gpu},
                    {"bins", stage.add_tensor({Type::i32, {kBins}}).id, cleared, on_gpu},
                    {"bins_of_blocks", stage.add_tensor({Type::i32, {blocks, kBins}}).id, written, on_gpu}},
       .numbers = {{"least_weight", least_weight}},
       .constants = {{"kThreads", kThreads}, {"kBins", kBins}, {"kSteps", steps}, {"kMost", most}},
       .launches = {{"count_weights", kThreads, blocks, kSharedBytes},
                    {"draw_shortlist", kThreads, blocks, kSharedBytes},
                    {"sort_chunks", kThreads, ceil_div(longest, kThreads), 8 * kThreads},
                    {"rank_shortlist", kThreads, ceil_div(longest, kThreads / 32), 0, true}},
       .on_cpu = select_heaviest_on_cpu});
  return heaviest;
}

}  // namespace pipeline_runtime::stages
