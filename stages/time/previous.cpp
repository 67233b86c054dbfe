#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {
namespace {

Tensor previous(Stage& stage) {
  const Tensor before = stage.state(stage.input(), stage["initial"].number());
  stage.keep_input(before);
  return stage.result(before, before);
}

}  // namespace

void declare_previous(Registry& registry) {
  registry.push_back(
      {.op = "previous",
       .help = "Its input as of the frame before. It is the only way to close a cycle.",
       .example = "in: gray",
       .delays_input = true,
       .parameters = {parameter::number("initial", "every element before the first frame").otherwise("0").or_nan(),
                      parameter::tensor("like", "in a cycle, a tensor of the input's type and shape").optional()},
       .lower = previous});
}

}  // namespace pipeline_runtime::stages
