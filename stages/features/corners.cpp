#include "stages/features/corner_scores.hpp"
#include "stages/list/lists.hpp"

namespace pipeline_runtime::stages {
namespace {

Tensor corners(Stage& stage) {
  const SpreadRule rule = spread_rule(stage);
  const Corners found = find_corners(stage);
  Selection kept = found.sorted;
  if (rule.min_distance > 1 || stage.has("grid")) {
    const Spread spaced = spread(stage, rule, found.sorted, std::nullopt);
    kept = {spaced.sources, spaced.count};
  } else {
    kept.count = stage.define(kept.count, [&](const Index& at) { return min(found.sorted.count(at), rule.most); });
  }
  const ListSpec list{.columns = {"x", "y", "score"}, .pixels = pixels_of(stage.input())};
  return list_result(stage, list, rule.most, kept.count, [&](const Value& row) {
    const Value x = kept.positions({row}) % rule.image.width;
    const Value y = kept.positions({row}) / rule.image.width;
    return std::vector{x, y, found.scores({y, x})};
  });
}

}  // namespace

void declare_corners(Registry& registry) {
  registry.push_back({.op = "corners",
                      .help = "The corners of a u8 image: a list `x y score`, by falling score and then in raster "
                              "order. A second input is a mask.",
                      .example = "in: gray, max: 200, min_distance: 10",
                      .max_inputs = 2,
                      .yields_to_custom = true,
                      .parameters = corner_parameters("500", "0"),
                      .lower = corners});
}

}  // namespace pipeline_runtime::stages
