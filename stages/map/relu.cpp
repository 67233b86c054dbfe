#include <limits>

#include "stages/map/elementwise.hpp"

namespace pipeline_runtime::stages {
namespace {

Tensor relu(Stage& stage) {
  if (stage.source_of("max") == nullptr && stage["max"].number() < std::numeric_limits<float>::lowest())
    stage["max"].fail("leaves nothing; write inf for no limit");
  const Value slope = stage.live_number("slope");
  const Value ceiling = stage.live_number("max");
  stage.check_each_frame("max", ceiling > -kInfinity);
  return map_result(stage, stage.input().type, [&](const Index& at) {
    const Value x = to_float(stage.input()(at));
    return select(x > 0, min(x, ceiling), select(equal(slope, 0), 0, slope * x));
  });
}

}  // namespace

void declare_relu(Registry& registry) {
  registry.push_back(
      {.op = "relu",
       .help = "Keeps positive values, up to `max`, and multiplies the rest by `slope`.",
       .example = "in: planes, max: 6",
       .parameters = {parameter::number("slope", "the factor for x <= 0").otherwise("0").live(),
                      parameter::number("max", "the greatest result").otherwise("inf").or_infinite().live()},
       .lower = relu});
}

}  // namespace pipeline_runtime::stages
