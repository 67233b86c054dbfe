#include <fmt/core.h>

#include "stages/scatter/counting.hpp"

namespace pipeline_runtime::stages {
namespace {

Tensor scatter(Stage& stage) {
  const Tensor& values = stage.input(0);
  const Tensor& indices = stage.input(1);
  if (is_float(indices.type) || indices.shape != values.shape) {
    stage.fail(fmt::format("the indices {} are {}; they must be integers in the shape of the values, {}",
                           quote(indices.name), indices.describe(), values.describe()));
  }
  const Shape slots = {stage.integer("length")};
  const bool adds = stage["fn"].text() == "add";
  const Extreme extreme(values.type, stage["fn"].text() == "min");
  const Spec accumulator{adds ? sum_type(values.type) : extreme.accumulator_type(), slots};
  const Tensor combined = stage.accumulate(accumulator, adds ? Combine::add : Combine::max_of_non_negative,
                                           values.shape, [&](const Index& at) {
                                             const Value x = values(at);
                                             const Value counts = adds && !values.is_depth() ? 1 : values.is_valid(x);
                                             return Contribution{{clamp(indices(at), 0, slots[0] - 1)},
                                                                 adds ? x : extreme.key(x),
                                                                 is_inside(indices(at), slots[0]) && counts};
                                           });
  return stage.result({values.type, slots},
                      [&](const Index& at) { return adds ? combined(at) : extreme.value(combined(at), 0); });
}

}  // namespace

void declare_scatter(Registry& registry) {
  registry.push_back(
      {.op = "scatter",
       .help = "Combines values (the first input) into the slots that indices (the second) name. A slot that nothing "
               "reaches is 0, and an index outside is skipped.",
       .example = "in: [scores, indices], length: 16",
       .min_inputs = 2,
       .max_inputs = 2,
       .parameters = {parameter::integer("length", "the number of slots").within(1, kMaxElements),
                      parameter::word("fn", {"add", "min", "max"}, "how values combine").otherwise("add")},
       .lower = scatter});
}

}  // namespace pipeline_runtime::stages
