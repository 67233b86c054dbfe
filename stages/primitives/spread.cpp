#include "stages/primitives/spread.hpp"

#include <cmath>

#include "runtime/program/primitive.hpp"

#define DEVICE inline
#include "stages/primitives/spacing.cuh"
#undef DEVICE

namespace pipeline_runtime::stages {
namespace {

void spread_on_cpu(const PrimitiveCall& call) {
  using spacing::Spacing, spacing::Span, spacing::Spot;
  const auto integer = [&](std::string_view constant) { return static_cast<int>(call.constant(constant)); };
  const Spacing spacing{integer("kWidth"),  integer("kHeight"), integer("kCellsX"),
                        integer("kCellsY"), integer("kReach"),  call.number("squared_distance")};
  const HostRows scratch = call.tensor<std::uint32_t>("taken");
  std::uint32_t* taken = scratch[0];
  if (integer("kClears") != 0) std::fill_n(taken, scratch.columns(), 0);

  const HostRows sources = call.tensor<std::int32_t>("sources");
  std::int32_t kept = 0;
  const auto keep = [&](std::int32_t source, Spot spot) {
    sources[0][kept++] = source;
    ++taken[spacing.count_of_cell(spot)];
    const Span rows = spacing.rows_near(spot);
    for (int y = rows.first; y <= rows.last; ++y)
      spacing.take_row(spot, y, [&](int word, std::uint32_t bits) { taken[word] |= bits; });
  };
  if (integer("kHasSeeds") != 0) {
    const HostRows seeds = call.tensor<const float>("seeds");
    const auto count = call.number<std::int32_t>("seed_count");
    for (std::int32_t row = 0; row < count && kept < sources.columns(); ++row) {
      if (seeds[row][2] != 0) keep(row, {seeds[row][0], seeds[row][1]});
    }
  }
  call.tensor<std::int32_t>("seeds_kept")[0][0] = kept;

  const std::int32_t* candidates = call.tensor<const std::int32_t>("candidates")[0];
  const auto count = call.number<std::int32_t>("candidate_count");
  const std::int64_t share = call.constant("kShare");
  for (std::int32_t i = 0; i < count && kept < sources.columns(); ++i) {
    const int x = candidates[i] % spacing.width;
    const int y = candidates[i] / spacing.width;
    if ((taken[spacing.word_of(x, y)] >> (x % 32) & 1U) == 0 && taken[spacing.count_of_cell(x, y)] < share)
      keep(candidates[i], {static_cast<float>(x), static_cast<float>(y)});
  }
  call.tensor<std::int32_t>("count")[0][0] = kept;
}

}  // namespace

Spread spread(Stage& stage, const SpreadRule& rule, const Selection& candidates, const std::optional<Seeds>& seeds) {
  using enum Primitive::Use;
  constexpr int kThreads = 1024;
  constexpr std::int64_t kSharedBytes = 26 << 10;
  constexpr std::int64_t kMostWordsToClear = 1 << 15;  // Up to here, the block is quicker than another launch.
  const auto [width, height] = rule.image;
  const std::int64_t cells = rule.grid.width * rule.grid.height;
  const std::int64_t words = height * ceil_div(width, 32) + cells;
  const bool clears = words <= kMostWordsToClear;
  const double distance = std::min(rule.min_distance, static_cast<double>(width + height));
  Spread kept{stage.add_tensor({Type::i32, {rule.most}}), stage.add_tensor({Type::i32, {1}}),
              stage.add_tensor({Type::i32, {1}})};
  Primitive primitive{.name = "spread",
                      .operands = {{"candidates", candidates.positions.id},
                                   {"candidate_count", candidates.count.id},
                                   {"taken", stage.add_tensor({Type::u32, {words}}).id, clears ? written : cleared},
                                   {"sources", kept.sources.id, written},
                                   {"seeds_kept", kept.seeds.id, written},
                                   {"count", kept.count.id, written}},
                      .numbers = {{"squared_distance", stage.live(distance * distance)}},
                      .constants = {{"kWidth", width},
                                    {"kHeight", height},
                                    {"kCellsX", rule.grid.width},
                                    {"kCellsY", rule.grid.height},
                                    {"kShare", ceil_div(rule.most, cells)},
                                    {"kReach", std::llround(std::ceil(distance))},
                                    {"kClears", clears ? 1 : 0},
                                    {"kHasSeeds", seeds ? 1 : 0}},
                      .launches = {{"spread_points", kThreads, 1, kSharedBytes}},
                      .on_cpu = spread_on_cpu};
  if (seeds)
    primitive.operands.insert(primitive.operands.end(), {{"seeds", seeds->rows.id}, {"seed_count", seeds->count.id}});
  stage.add_primitive(std::move(primitive));
  return kept;
}

}  // namespace pipeline_runtime::stages
