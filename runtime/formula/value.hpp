// A formula is a DAG of immutable nodes. Two nodes built the same way are the same value, wherever they were built,
// so whoever walks a formula with a map keyed by Value gets shared subexpressions for free.
//
// A value is an f32 or an integer. Integers never overflow: each knows its range, and a back end picks 32 or
// 64 bits from that. Conditions are the integers 0 and 1.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "runtime/formula/float_range.hpp"
#include "runtime/formula/identity.hpp"
#include "runtime/tensor/type.hpp"

namespace pipeline_runtime {

enum class Op : std::uint8_t {
  // Leaves.
  constant,    ///< `number`, or a float's bits.
  coordinate,  ///< The position being computed, along the axis `number`.
  counter,     ///< The step of the enclosing fold of the same `level`, which has `number` steps.
  parameter,   ///< The live parameter `number`.
  // Reads.
  load,    ///< The element of the tensor `number` at the index that the operands give.
  border,  ///< An index, mapped into an axis of `number` elements.
  tap,     ///< The operand as it is at (x + dx, y + dy), mapped through a border. Only the planner makes these.
  window,  ///< The `stencil` over the operand around (x, y), mapped through a border. Its zero border reads 0.
  native,  ///< The instruction `number` of a back end, whose generator alone makes these.
  // The operand itself.
  expect,  ///< It nearly always lies within `bounds`, so code for that case alone may pay.
  within,  ///< It is known to lie within `bounds`.
  // Arithmetic. Integers divide as in Python, and by 0 as by 1; a float's remainder is C's.
  add,
  subtract,
  multiply,
  divide,
  remainder,
  fma,
  abs,
  min,  ///< Skips NaN, and puts -0 below +0.
  max,
  // Conditions.
  less,
  less_equal,
  equal,
  both,
  either,
  select,
  // Conversions.
  to_float,
  to_i32,  ///< Rounds half to even and saturates; NaN gives 0.
  to_u32,
  round_to_half,
  bits_of,
  from_bits,
  floor,
  round,
  sqrt,
  // Functions whose last digit differs between back ends.
  exp,
  log,
  pow,
  tanh,
  sin,
  cos,
  atan2,
  // Loops of `number` steps, inside `level` others.
  fold_sum,  ///< Of integers.
  fold_dot,  ///< An fma chain over the operands, taken in pairs.
  fold_min,
  fold_max,
};

constexpr bool is_fold(Op op) { return op >= Op::fold_sum; }
constexpr bool is_approximate(Op op) { return op >= Op::exp && op <= Op::atan2; }

/// Where a position outside an axis reads. With `zero` the reader discards what it gets, so any element will do.
enum class Border : std::uint8_t { mirror, zero, clamp, symmetric, wrap };
constexpr std::string_view name_of(Border border) {
  return std::array{"mirror", "zero", "clamp", "symmetric", "wrap"}.at(static_cast<std::size_t>(border));
}

/// Bits of Node::varies. The coordinate along axis `a` has the bit `1 << a`.
inline constexpr unsigned kVariesWithX = 1;
inline constexpr unsigned kVariesWithY = 2;
inline constexpr unsigned kVariesWithPosition = 15;
inline constexpr unsigned kVariesWithData = 16;
inline constexpr int kMaxLoopLevels = 4;
constexpr unsigned counter_bit(int level) { return 32U << level; }
inline constexpr unsigned kVariesWithCounter = counter_bit(kMaxLoopLevels) - counter_bit(0);
/// Axes from this one on have bits of their own, and are a generator's to define.
inline constexpr int kFirstFreeAxis = 5 + kMaxLoopLevels;

struct Stencil;

class Value {
 public:
  Value(int integer = 0) : Value(std::int64_t{integer}) {}
  Value(std::int64_t integer);
  Value(float real);
  Value(double real) : Value(static_cast<float>(real)) {}
  /// `select(x == 0, a, b)` would ask once whether x is the formula 0. Write `equal(x, 0)`.
  Value(bool) = delete;
  explicit Value(std::shared_ptr<const Node> node) : node_(std::move(node)) {}

  const Node* operator->() const { return node_.get(); }
  const Node& operator*() const { return *node_; }
  /// An operand.
  const Value& operator[](std::size_t i) const;
  /// Whether the two are the same formula. To compare what they compute, see `equal`.
  bool operator==(const Value& other) const;

 private:
  std::shared_ptr<const Node> node_;
};

/// What a node holds besides its operands. Op says which of these it uses.
struct Attributes {
  std::int64_t number = 0;
  int dx = 0;
  int dy = 0;
  Border border = Border::zero;
  bool is_real = false;  ///< Of a leaf, a load or a native instruction.
  Range bounds;          ///< Likewise, and of what is expected or known.
  int level = 0;
  std::shared_ptr<const Stencil> stencil;
};

struct Node : Attributes {
  Op op = Op::constant;
  std::vector<Value> operands;

  // All that follows is derived.
  Identity identity{};  ///< Of the whole formula.
  bool real = false;
  Range range;                ///< Of an integer.
  FloatRange float_range;     ///< Of a float.
  std::int64_t multiple = 1;  ///< An integer is a multiple of this.
  unsigned varies = 0;
  int halo_x = 0;  ///< How far its taps and windows reach, all told.
  int halo_y = 0;
  int depth = 0;       ///< The most operations on a path from here to a leaf.
  int tap_depth = 0;   ///< Likewise for taps.
  int fold_depth = 0;  ///< Likewise for folds.

  [[nodiscard]] bool is_constant() const { return op == Op::constant; }
  [[nodiscard]] bool is_wide() const { return !real && !range.within(range_of(Type::i32)); }
  /// Whether computing it takes 64 bits.
  [[nodiscard]] bool has_wide_arithmetic() const {
    return is_wide() || std::ranges::any_of(operands, [](const Value& operand) { return operand->is_wide(); });
  }
  [[nodiscard]] float real_constant() const { return std::bit_cast<float>(static_cast<std::uint32_t>(number)); }
};

inline const Value& Value::operator[](std::size_t i) const { return node_->operands[i]; }
inline bool Value::operator==(const Value& other) const { return node_->identity == other->identity; }

/// Whether it is `x - floor(x)`.
inline bool is_fraction(const Node& node) {
  return node.op == Op::subtract && node.operands[1]->op == Op::floor && node.operands[1][0] == node.operands[0];
}

/// A node exactly as given.
Value make_node(Op op, std::vector<Value> operands, const Attributes& attributes = {});
/// The simplest formula that gives the same bytes as that node.
Value make(Op op, std::vector<Value> operands, const Attributes& attributes = {});

/// An integer as `base + offset`.
struct Offset {
  Value base;
  std::int64_t offset = 0;
};
Offset split_offset(const Value& value);

}  // namespace pipeline_runtime

template <>
struct std::hash<pipeline_runtime::Value> {
  std::size_t operator()(const pipeline_runtime::Value& value) const noexcept { return value->identity[0]; }
};
