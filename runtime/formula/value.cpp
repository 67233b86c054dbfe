// Builds nodes, and derives what is known about each from its operands.
#include "runtime/formula/value.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <stdexcept>

#include "runtime/formula/scalar.hpp"
#include "runtime/formula/stencil.hpp"

namespace pipeline_runtime {
namespace {

__extension__ using Int128 = __int128;

Range spanning(std::initializer_list<Int128> values) {
  const auto [low, high] = std::minmax(values);
  if (low < -INT64_MAX || high > INT64_MAX) throw std::logic_error("a formula's integers overflow 64 bits");
  return {static_cast<std::int64_t>(low), static_cast<std::int64_t>(high)};
}

Range product(Range a, Range b) {
  return spanning({Int128{a.low} * b.low, Int128{a.low} * b.high, Int128{a.high} * b.low, Int128{a.high} * b.high});
}

Range truth(bool always, bool never) { return {always ? 1 : 0, never ? 0 : 1}; }

Range range_of_window(const Node& node) {
  const Range sample = range_of_samples(node);
  if (node.stencil->reduction != Reduction::sum) return sample;
  Range total;
  for (const Tap& tap : node.stencil->taps) {
    const auto weight = static_cast<std::int64_t>(tap.weight);
    const Range term = product(sample, {weight, weight});
    total = spanning({Int128{total.low} + term.low, Int128{total.high} + term.high});
  }
  return total;
}

Range range_of_rounded(const FloatRange& real) {
  if (!real.is_below(kExactInFloat)) return range_of(Type::i32);
  return {scalar::to_i32(real.low), scalar::to_i32(real.high)};
}

Range range_of(const Node& node) {
  const auto operand = [&](std::size_t i) { return i < node.operands.size() ? node.operands[i]->range : Range{}; };
  const Range a = operand(0);
  const Range b = operand(1);
  const bool integer = node.operands.empty() || !node.operands[0]->real;
  using scalar::floor_divide;
  switch (node.op) {
    case Op::border: return {0, node.number - 1};
    case Op::tap: return range_of_samples(node);
    case Op::expect:
    case Op::fold_min:
    case Op::fold_max: return a;
    case Op::window: return range_of_window(node);
    case Op::add: return spanning({Int128{a.low} + b.low, Int128{a.high} + b.high});
    case Op::subtract: return spanning({Int128{a.low} - b.high, Int128{a.high} - b.low});
    case Op::multiply: return product(a, b);
    case Op::divide:
      return spanning({floor_divide(a.low, b.low), floor_divide(a.low, b.high), floor_divide(a.high, b.low),
                       floor_divide(a.high, b.high)});
    case Op::remainder: return {0, b.high - 1};
    case Op::abs: return {std::max<std::int64_t>({a.low, -a.high, 0}), std::max(-a.low, a.high)};
    case Op::both:
    case Op::min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Op::either:
    case Op::max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Op::less: return truth(integer && a.high < b.low, integer && a.low >= b.high);
    case Op::less_equal: return truth(integer && a.high <= b.low, integer && a.low > b.high);
    case Op::equal: return truth(false, integer && (a.high < b.low || b.high < a.low));
    case Op::select: return {std::min(b.low, operand(2).low), std::max(b.high, operand(2).high)};
    case Op::to_i32: return range_of_rounded(node.operands[0]->float_range);
    case Op::bits_of: return range_of(Type::i32);
    case Op::to_u32: return range_of(Type::u32);
    case Op::fold_sum: return product(a, {node.number, node.number});
    default: return node.bounds;
  }
}

bool gives_real(const Node& node) {
  switch (node.op) {
    case Op::constant:
    case Op::coordinate:
    case Op::counter:
    case Op::parameter:
    case Op::native:
    case Op::load: return node.is_real;
    case Op::less:
    case Op::less_equal:
    case Op::equal:
    case Op::to_i32:
    case Op::to_u32:
    case Op::bits_of: return false;
    case Op::window: return node.operands[0]->real || node.stencil->reduction == Reduction::dot;
    case Op::to_float:
    case Op::from_bits: return true;
    default: return node.operands.back()->real;
  }
}

std::int64_t multiple_of(const Node& node) {
  switch (node.op) {
    case Op::constant: return std::abs(node.number);
    case Op::add:
    case Op::subtract: return std::gcd(node.operands[0]->multiple, node.operands[1]->multiple);
    case Op::multiply: return node.operands[0]->multiple * node.operands[1]->multiple;
    default: return 1;
  }
}

void inherit(Node& node) {
  for (const Value& operand : node.operands) {
    node.varies |= operand->varies;
    node.halo_x = std::max(node.halo_x, operand->halo_x);
    node.halo_y = std::max(node.halo_y, operand->halo_y);
    node.depth = std::max(node.depth, operand->depth + 1);
    node.tap_depth = std::max(node.tap_depth, operand->tap_depth);
    node.fold_depth = std::max(node.fold_depth, operand->fold_depth);
  }
  if (node.op == Op::coordinate) node.varies = 1U << node.number;
  if (node.op == Op::counter) node.varies = counter_bit(node.level);
  if (node.op == Op::load) node.varies |= kVariesWithData;
  if (node.op == Op::tap) {
    node.halo_x += std::abs(node.dx);
    node.halo_y += std::abs(node.dy);
    ++node.tap_depth;
  }
  if (node.op == Op::window) {
    node.varies |= kVariesWithX | kVariesWithY;  // Even a constant does, at a zero border.
    node.halo_x += node.stencil->reach.x;
    node.halo_y += node.stencil->reach.y;
    ++node.tap_depth;
  }
  if (is_fold(node.op)) {
    node.varies &= ~counter_bit(node.level);
    ++node.fold_depth;
  }
}

Identity identity_of(const Node& node) {
  Identity hash = kEmptyIdentity;
  const auto absorb = [&](auto word) { hash = extended(hash, static_cast<std::uint64_t>(word)); };
  absorb((node.level * 256 + static_cast<int>(node.op)) * 256 + static_cast<int>(node.border) * 2 +
         (node.is_real ? 1 : 0));
  absorb(node.number);
  absorb(std::int64_t{node.dx} * (std::int64_t{1} << 32) + node.dy);
  absorb(node.bounds.low);
  absorb(node.bounds.high);
  if (node.stencil) {
    absorb(node.stencil->identity[0]);
    absorb(node.stencil->identity[1]);
  }
  for (const Value& operand : node.operands) {
    absorb(operand->identity[0]);
    absorb(operand->identity[1]);
  }
  return hash;
}

}  // namespace

Value make_node(Op op, std::vector<Value> operands, const Attributes& attributes) {
  Node node{attributes, op, std::move(operands)};
  node.identity = identity_of(node);
  node.real = gives_real(node);
  if (node.real) {
    node.float_range = float_range_of(node);
  } else {
    node.range = range_of(node);
    node.multiple = multiple_of(node);
  }
  inherit(node);
  return Value(std::make_shared<const Node>(std::move(node)));
}

Value::Value(std::int64_t integer)
    : Value(make_node(Op::constant, {}, {.number = integer, .bounds = {integer, integer}})) {}

Value::Value(float real)
    : Value(make_node(Op::constant, {}, {.number = std::bit_cast<std::uint32_t>(real), .is_real = true})) {}

Offset split_offset(const Value& value) {
  if (value->is_constant()) return {0, value->number};
  if (value->op == Op::add && value[1]->is_constant()) return {value[0], value[1]->number};
  return {value, 0};
}

}  // namespace pipeline_runtime
