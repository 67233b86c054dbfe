#include "stages/stencil/window.hpp"

namespace pipeline_runtime::stages {
namespace {

Tensor fill_holes(Stage& stage) {
  const Tensor& in = stage.image();
  if (!in.is_depth()) stage.require_blendable();
  if (!in.is_depth() && !is_float(in.type)) return stage.result(in, in);
  const Size size = window_size(stage);
  const bool takes_least = stage["fn"].text() == "min";
  // A hole becomes a value that loses against every other.
  const Value loser = is_float(in.type) ? Value(kNaN) : takes_least ? UINT16_MAX + 1 : 0;
  const Type type = is_float(in.type) ? in.type : Type::i32;
  const Tensor candidates =
      stage.define({type, in.shape}, [&](const Index& at) { return select(in.is_valid(in(at)), in(at), loser); });
  const Definition best =
      reduce_separably(stage, candidates, Border::clamp, takes_least ? Reduction::min : Reduction::max,
                       std::vector<double>(size.width, 1), std::vector<double>(size.height, 1));
  return stage.result(in, [&](const Index& at) {
    const Value is_found = is_float(type) ? is_number(best(at)) : !equal(best(at), loser);
    return select(is_found && !in.is_valid(in(at)), best(at), in(at));
  });
}

}  // namespace

void declare_fill_holes(Registry& registry) {
  registry.push_back({.op = "fill_holes",
                      .help = "An invalid or NaN pixel takes the greatest or least valid value in its window.",
                      .example = "in: depth, size: 5",
                      .parameters = {parameter::size("size", "the window").otherwise("3").within(1, kMaxWindowSide),
                                     parameter::word("fn", {"max", "min"}, "which value fills").otherwise("max")},
                      .lower = fill_holes});
}

}  // namespace pipeline_runtime::stages
