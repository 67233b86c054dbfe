#include "stages/map/elementwise.hpp"

namespace pipeline_runtime::stages {
namespace {

void require_divisors(Stage& stage) {
  if (const Tensor* source = stage.source_of("std")) {
    const Shape flat = {element_count(source->shape)};
    return stage.check_each_frame("std", fold(Op::fold_min, flat[0], [&](const Value& i) {
                                    return std::vector{!equal(source->in_order_as(flat)({i}), 0)};
                                  }));
  }
  for (const Setting& deviation : stage["std"].one_or_more()) {
    if (static_cast<float>(deviation.number()) == 0) deviation.fail("must not be 0");
  }
}

Tensor normalize(Stage& stage) {
  const Tensor& in = stage.input();
  require_divisors(stage);
  const Definition factor = per_channel(stage, "factor", in);
  const Definition mean = per_channel(stage, "mean", in);
  const Definition deviation = per_channel(stage, "std", in);
  return map_result(stage, Type::f32, [&](const Index& at) { return (in(at)*factor(at) - mean(at)) / deviation(at); });
}

}  // namespace

void declare_normalize(Registry& registry) {
  registry.push_back({.op = "normalize",
                      .help = "`(x * factor - mean) / std`, as f32.",
                      .example = "in: camera, mean: [124, 116, 104], std: [58, 57, 57]",
                      .parameters = {parameter::numbers("factor", "one, or one for each channel").otherwise("1").live(),
                                     parameter::numbers("mean", "one, or one for each channel").otherwise("0").live(),
                                     parameter::numbers("std", "one, or one for each channel").otherwise("1").live()},
                      .lower = normalize});
}

}  // namespace pipeline_runtime::stages
