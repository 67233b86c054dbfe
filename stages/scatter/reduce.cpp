#include "stages/scatter/counting.hpp"

namespace pipeline_runtime::stages {
namespace {

/// Up to this length an axis is folded by one thread; a longer one is shared out, with atomics.
constexpr std::int64_t kLongestFoldedAxis = 64;

/// Combines a term of each element into its slot of the result.
class Reducer {
 public:
  explicit Reducer(Stage& stage) : stage_(stage), in_(stage.input()), result_{Type::f32, {in_.channels()}} {
    if (!stage.has("axis")) return;
    axis_ = stage.axis("axis", in_.rank());
    result_.shape = in_.shape;
    result_.seen = in_.seen;
    result_.shape.erase(result_.shape.begin() + *axis_);
    if (result_.shape.empty()) result_.shape = {1};
    if (*axis_ != in_.channel_axis()) return;
    result_.geometry = in_.geometry;
    result_.map = in_.map;
    result_.stacked = in_.stacked;
  }

  [[nodiscard]] const Spec& result() const { return result_; }

  /// `term` gets an element, and gives zero if that is to take no part.
  Definition combine(Type type, Combine how, const std::function<Value(const Value&)>& term) {
    if (axis_ && in_.shape[*axis_] <= kLongestFoldedAxis) {
      const Op op = how != Combine::add ? Op::fold_max : is_float(type) ? Op::fold_dot : Op::fold_sum;
      return [this, op, term, axis = *axis_](const Index& at) {
        return fold(op, in_.shape[axis], [&](const Value& step) {
          Index index = at;
          index.insert(index.begin() + axis, step);
          return op == Op::fold_dot ? std::vector<Value>{1, term(in_(index))} : std::vector{term(in_(index))};
        });
      };
    }
    return stage_.accumulate({type, result_.shape}, how, in_.shape, [&](const Index& at) {
      Index slot = axis_ ? at : Index{channel_at(in_, at)};
      if (axis_) slot.erase(slot.begin() + *axis_);
      return Contribution{slot.empty() ? Index{0} : slot, term(in_(at))};
    });
  }

 private:
  Stage& stage_;
  const Tensor& in_;
  Spec result_;
  std::optional<int> axis_;
};

Tensor reduce(Stage& stage) {
  const Tensor& in = stage.input();
  const std::string& fn = stage["fn"].text();
  Reducer reducer(stage);
  const Spec& result = reducer.result();
  if (fn == "min" || fn == "max") {
    const Extreme extreme(in.type, fn == "min");
    const Definition key = reducer.combine(extreme.accumulator_type(), Combine::max_of_non_negative,
                                           [&](const Value& x) { return select(in.is_valid(x), extreme.key(x), 0); });
    return stage.result(result, [&](const Index& at) { return extreme.value(key(at), kNaN); });
  }
  const Definition sum =
      reducer.combine(sum_type(in.type), Combine::add, [&](const Value& x) { return select(in.is_valid(x), x, 0); });
  if (fn == "sum") return stage.result(result, sum);
  Definition count = [all = element_count(in.shape) / element_count(result.shape)](const Index&) { return all; };
  if (is_float(in.type) || in.is_depth())
    count = reducer.combine(Type::u32, Combine::add, [&](const Value& x) { return in.is_valid(x); });
  return stage.result(result, [&](const Index& at) { return to_float(sum(at)) / count(at); });
}

}  // namespace

void declare_reduce(Registry& registry) {
  registry.push_back({.op = "reduce",
                      .help = "f32 [C] or [1]; with `axis`, that axis dropped. NaN and invalid depth are skipped, and "
                              "integers are summed exactly.",
                      .example = "in: camera, fn: mean",
                      .parameters = {parameter::word("fn", {"sum", "mean", "min", "max"}, "what to compute"),
                                     parameter::integer("axis", "the one axis to reduce").optional()},
                      .lower = reduce});
}

}  // namespace pipeline_runtime::stages
