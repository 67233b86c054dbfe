#include "runtime/formula/math.hpp"

#include <algorithm>
#include <iterator>
#include <stdexcept>

namespace pipeline_runtime {
namespace {

constexpr std::int64_t kMaxUnrolledSteps = 4;

/// Counts the folds whose terms this thread is building, so that each gets a counter of its own.
class Nesting {
 public:
  Nesting() : level(depth_) {
    if (level == kMaxLoopLevels) throw std::logic_error("folds nest too deeply");
    ++depth_;
  }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;
  ~Nesting() { --depth_; }

  int level;

 private:
  static inline thread_local int depth_ = 0;
};

Value binary(Op op, const Value& a, const Value& b) {
  return a->real == b->real ? make(op, {a, b}) : make(op, {to_float(a), to_float(b)});
}

/// Reverses the order of the negative numbers, which is its own inverse.
Value reverse_negatives(const Value& bits) {
  return select(bits < 0, std::int64_t{INT32_MIN} - 1 - min(bits, -1), bits);
}

}  // namespace

Value coordinate(int axis, Range range) { return make(Op::coordinate, {}, {.number = axis, .bounds = range}); }

Value operator+(const Value& a, const Value& b) { return binary(Op::add, a, b); }
Value operator-(const Value& a, const Value& b) { return binary(Op::subtract, a, b); }
Value operator*(const Value& a, const Value& b) { return binary(Op::multiply, a, b); }
Value operator/(const Value& a, const Value& b) { return binary(Op::divide, a, b); }
Value operator<(const Value& a, const Value& b) { return binary(Op::less, a, b); }
Value operator<=(const Value& a, const Value& b) { return binary(Op::less_equal, a, b); }
Value equal(const Value& a, const Value& b) { return binary(Op::equal, a, b); }
Value min(const Value& a, const Value& b) { return binary(Op::min, a, b); }
Value max(const Value& a, const Value& b) { return binary(Op::max, a, b); }

Value operator%(const Value& a, const Value& b) {
  Value rest = binary(Op::remainder, a, b);
  if (!rest->real) return rest;
  const Value signed_zero = select(b < 0, -0.0F, 0.0F);
  return select(equal(rest, 0), signed_zero, select(equal(rest < 0, b < 0), rest, rest + b));
}

Value select(const Value& condition, const Value& if_true, const Value& if_false) {
  if (if_true->real == if_false->real) return make(Op::select, {condition, if_true, if_false});
  return make(Op::select, {condition, to_float(if_true), to_float(if_false)});
}

Value pick(const Value& index, const std::vector<Value>& choices) {
  Value picked = choices.back();
  for (auto i = std::ssize(choices) - 2; i >= 0; --i) picked = select(equal(index, i), choices[i], picked);
  return picked;
}

Value fma(const Value& a, const Value& b, const Value& c) { return call(Op::fma, {a, b, c}); }

Value call(Op function, std::vector<Value> arguments) {
  for (Value& argument : arguments) argument = to_float(argument);
  return make(function, std::move(arguments));
}

Value cast(const Value& x, Type type) {
  if (type == Type::f32) return to_float(x);
  if (type == Type::f16) return call(Op::round_to_half, {x});
  const Value integer = x->real ? make(type == Type::u32 ? Op::to_u32 : Op::to_i32, {x}) : x;
  return clamp(integer, range_of(type).low, range_of(type).high);
}

Value round_fixed(const Value& x, int fraction_bits) {
  const std::int64_t one = std::int64_t{1} << fraction_bits;
  return (x + one / 2) / one;
}

Value order_key(const Value& x) { return reverse_negatives(make(Op::bits_of, {x})); }
Value from_order_key(const Value& key) { return make(Op::from_bits, {reverse_negatives(cast(key, Type::i32))}); }

Value through_border(const Value& index, std::int64_t extent, Border border) {
  return make(Op::border, {index}, {.number = extent, .border = border});
}

Value expand_border(const Value& mapped) {
  const Value& index = mapped[0];
  const std::int64_t extent = mapped->number;
  if (mapped->border == Border::wrap) return index % extent;
  if (mapped->border == Border::clamp || mapped->border == Border::zero) return clamp(index, 0, extent - 1);
  const bool mirror = mapped->border == Border::mirror;
  const std::int64_t period = mirror ? 2 * extent - 2 : 2 * extent;
  const std::int64_t turn = mirror ? period : period - 1;
  const bool reflects_once = index->range.within({1 - extent, turn});
  const Value phase = !reflects_once ? index % period : mirror ? abs(index) : max(index, -1 - index);
  return min(phase, turn - phase);
}

Value fold(Op op, std::int64_t steps, const std::function<std::vector<Value>(const Value&)>& terms) {
  if (steps <= kMaxUnrolledSteps) {
    std::vector<Value> all;
    for (std::int64_t step = 0; step < steps; ++step) std::ranges::copy(terms(step), std::back_inserter(all));
    return fold_unrolled(op, all);
  }
  const Nesting nesting;
  std::vector<Value> operands =
      terms(make(Op::counter, {}, {.number = steps, .bounds = {0, steps - 1}, .level = nesting.level}));
  if (op != Op::fold_dot) operands = {fold_unrolled(op, operands)};
  for (Value& operand : operands) operand = op == Op::fold_dot ? to_float(operand) : operand;
  if (op == Op::fold_sum && operands[0]->real) throw std::logic_error("floats are summed by fold_dot");
  return make(op, std::move(operands), {.number = steps, .level = nesting.level});
}

Value fold_unrolled(Op op, const std::vector<Value>& terms) {
  if (op == Op::fold_dot) {
    Value total = to_float(terms.at(0)) * terms.at(1);
    for (std::size_t i = 2; i < terms.size(); i += 2) total = fma(terms[i], terms.at(i + 1), total);
    return total;
  }
  Value total = terms.at(0);
  for (std::size_t i = 1; i < terms.size(); ++i) {
    total = op == Op::fold_sum ? total + terms[i] : op == Op::fold_min ? min(total, terms[i]) : max(total, terms[i]);
  }
  return total;
}

}  // namespace pipeline_runtime
