#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {
namespace {

/// One thread folds at most this many elements. A longer axis takes several rounds.
constexpr std::int64_t kLongestRun = 64;

/// The greatest or the sum along an axis, for each index. Unlike atomics, this adds in a fixed order.
Definition along_axis(Stage& stage, Op op, Shape shape, int axis, Definition terms) {
  do {
    const std::int64_t length = shape[axis];
    const std::int64_t runs = shape[axis] = ceil_div(length, kLongestRun);
    terms = stage.define({Type::f32, shape}, [&](const Index& at) {
      return fold(op, ceil_div(length, runs), [&](const Value& step) {
        Index index = at;
        index[axis] = step * runs + at[axis];
        const Value term = select(index[axis] < length, terms(index), op == Op::fold_dot ? 0.0F : -kInfinity);
        return op == Op::fold_dot ? std::vector<Value>{1, term} : std::vector{term};
      });
    });
  } while (shape[axis] > 1);
  return [terms, axis](Index at) {
    at[axis] = 0;
    return terms(at);
  };
}

Tensor softmax(Stage& stage) {
  const Tensor& in = stage.input();
  const int axis = stage.axis("axis", in.rank());
  const Definition logit = [&](const Index& at) { return to_float(in(at)); };
  const Definition greatest = along_axis(stage, Op::fold_max, in.shape, axis, logit);
  const Definition weight = [&](const Index& at) { return call(Op::exp, {logit(at) - greatest(at)}); };
  const Definition total = along_axis(stage, Op::fold_dot, in.shape, axis, weight);
  Spec shares = in.recomputed(Type::f32);
  shares.format = nullptr;
  return stage.result(shares, [&](const Index& at) { return weight(at) / total(at); });
}

}  // namespace

void declare_softmax(Registry& registry) {
  registry.push_back({.op = "softmax",
                      .help = "f32 shares that sum to 1 along an axis. Large numbers do not overflow.",
                      .example = "in: scores",
                      .yields_to_custom = true,
                      .parameters = {parameter::integer("axis", "the axis of the classes").otherwise("-1")},
                      .lower = softmax});
}

}  // namespace pipeline_runtime::stages
