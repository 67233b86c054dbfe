#include <fmt/core.h>

#include "stages/detection/ranked.hpp"

namespace pipeline_runtime::stages {
namespace {

Tensor top_k(Stage& stage) {
  const Tensor& in = stage.input();
  if (in.rank() > 2)
    stage.fail(fmt::format("top_k reads [N] or [B,N], and {} is {}; reshape it", quote(in.name), in.describe()));
  const std::int64_t classes = in.shape.back();
  require_rankable(stage, classes);
  const Shape shape = {in.rank() == 2 ? in.shape[0] : 1, classes};
  const Tensor scores = stage.define({Type::f32, shape}, in.in_order_as(shape));
  return list_of_kept(stage, {.columns = {"class", "score"}, .labels = labels_for(stage, classes)},
                      select_greatest(stage, scores, std::min(stage.integer("k"), classes)),
                      [&](const Value& image, const Value& position) {
                        return std::vector{position, scores({image, position})};
                      });
}

}  // namespace

void declare_top_k(Registry& registry) {
  registry.push_back(
      {.op = "top_k",
       .help = "The greatest of [N] or [1,N], as a list `class score`. Ties go by index, and NaN is left out. Of [B,N] "
               "it gives `k` rows for each, with a last column `image`.",
       .example = "in: scores, k: 3",
       .yields_to_custom = true,
       .parameters = {parameter::integer("k", "how many").otherwise("5").within(1, kMaxKept), labels_parameter()},
       .lower = top_k});
}

}  // namespace pipeline_runtime::stages
