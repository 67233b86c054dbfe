#include <utility>

#include "stages/primitives/components.hpp"
#include "stages/primitives/runs.hpp"

namespace pipeline_runtime::stages {
namespace {

void sum_moments_on_cpu(const PrimitiveCall& call) {
  constexpr std::int64_t kFlipped = ComponentMoments::kFlipped;
  const runs::LabelsOfRuns labels(call);
  const HostRows bounds = call.tensor<std::int32_t>("bounds");
  const HostRows sums = call.tensor<std::int64_t>("sums");
  // Of the runs of one row since the label last changed.
  struct Stretch {
    std::int32_t label = 0;
    std::int64_t start = 0;
    std::int64_t end = 0;
    std::int64_t area = 0;
    std::int64_t twice_sum = 0;
  };
  const auto add = [&](const Stretch& part, std::int64_t y) {
    if (part.label == 0) return;
    sums[part.label - 1][0] += part.twice_sum / 2;
    sums[part.label - 1][1] += part.area * y;
    std::int32_t* bound = bounds[part.label - 1];
    for (const std::int64_t own : {kFlipped - part.start, kFlipped - y, part.end, y + 1}) {
      *bound = std::max(*bound, static_cast<std::int32_t>(own));
      ++bound;
    }
  };
  for (std::int64_t y = 0, height = call.constant("kHeight"); y < height; ++y) {
    Stretch part;
    labels.for_each_in_row(y, [&](std::int32_t label, std::int64_t x, std::int64_t length) {
      if (label != part.label) add(std::exchange(part, {label, x}), y);
      part.end = x + length;
      part.area += length;
      part.twice_sum += length * (x + part.end - 1);
    });
    add(part, y);
  }
}

}  // namespace

ComponentMoments sum_moments(Stage& stage, const Components& components, const Heaviest& heaviest) {
  constexpr std::int64_t kRowsOfThread = 4;
  constexpr std::int64_t kSharedLabels = runs::kTileThreads;
  constexpr std::int64_t kBytesOfLabel = 28;
  const Size size = components.size;
  const std::int64_t most = heaviest.weights.shape[0];
  ComponentMoments moments{stage.add_tensor({Type::i32, {most, 4}}), stage.add_tensor({Type::i64, {most, 2}})};
  stage.add_primitive(
      {.name = "moments",
       .operands = {{"bits", components.bits.id},
                    {"parents", components.parents.id},
                    {"labels", heaviest.labels.id},
                    {"bounds", moments.bounds.id, Primitive::Use::cleared},
                    {"sums", moments.sums.id, Primitive::Use::cleared}},
       .constants = {{"kHeight", size.height},
                     {"kWords", runs::words_across(size)},
                     {"kFlipped", ComponentMoments::kFlipped},
                     {"kRowsOfThread", kRowsOfThread},
                     {"kSharedLabels", kSharedLabels}},
       .launches = {{"sum_moments", runs::kTileThreads, runs::count_tiles(size, runs::kTileRows * kRowsOfThread),
                     kSharedLabels * kBytesOfLabel}},
       .on_cpu = sum_moments_on_cpu});
  return moments;
}

}  // namespace pipeline_runtime::stages
