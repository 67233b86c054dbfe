#include "stages/map/elementwise.hpp"

namespace pipeline_runtime::stages {
namespace {

Tensor scale(Stage& stage) {
  const Tensor& in = stage.input();
  const Definition factor = per_channel(stage, "factor", in);
  const Definition offset = per_channel(stage, "offset", in);
  return map_result(stage, in.type, [&](const Index& at) { return in(at)*factor(at) + offset(at); });
}

}  // namespace

void declare_scale(Registry& registry) {
  registry.push_back(
      {.op = "scale",
       .help = "`x * factor + offset`.",
       .example = "in: gray, factor: 1.5, offset: -20",
       .parameters = {parameter::numbers("factor", "one, or one for each channel").otherwise("1").live(),
                      parameter::numbers("offset", "one, or one for each channel").otherwise("0").live()},
       .lower = scale});
}

}  // namespace pipeline_runtime::stages
