#include "platform/cuda/codegen/select_value.hpp"

#include <fmt/format.h>

#include "platform/cuda/codegen/pairs.hpp"
#include "platform/cuda/codegen/unroll.hpp"

namespace pipeline_runtime::cuda {
namespace {

/// A short loop body is repeated up to about this many instructions, so that several loads are under way at once.
constexpr Id kInstructionsPerTrip = 200;

std::string name_of_axis(std::int64_t axis) {
  if (axis < kFirstFreeAxis) return fmt::format("at.{}", "xyzw"[axis]);
  return std::array{"at.is_owned", "at.column", "at.row", "y", "at.band", "at.loaded_x"}.at(axis - kFirstFreeAxis);
}

bool is_outside_loops(const Value& value) { return (value->varies & kVariesWithCounter) == 0; }

}  // namespace

Kind kind_of(const Value& value) {
  if (value->op >= Op::less && value->op <= Op::either) return Kind::boolean;
  return value->real ? Kind::f32 : value->is_wide() ? Kind::i64 : Kind::i32;
}

ValueSelector::ValueSelector(Builder& code, KernelContext& context, const std::vector<Value>& roots,
                             std::vector<Id> carried)
    : code_(code), context_(context), carried_(std::move(carried)) {
  const std::vector<Value> values = values_of(roots);
  for (const Value& value : values) {
    if (is_fold(value->op) && is_outside_loops(value))
      loops_[{value->number, value->fold_depth, value->level}].push_back(value);
  }
  vectors_ = group_loads(values, context.memory, context.passed_words);
}

Id ValueSelector::operator()(const Value& value) {
  if (const Id* known = code_.find(value)) return *known;
  return code_.remember(value, compute(value));
}

Id ValueSelector::compute(const Value& value) {
  switch (value->op) {
    case Op::constant: return code_.constant(value);
    case Op::coordinate: return code_.named(name_of_axis(value->number));
    case Op::counter: return code_.named(fmt::format("step{}", value->level));
    case Op::parameter:
      return code_.add({Opcode::parameter,
                        kind_of(value),
                        {},
                        context_.signature.word_of(value->number),
                        0,
                        value->real ? "from_bits" : "i32"});
    case Op::load: return element(value);
    case Op::border: return (*this)(expand_border(value));
    case Op::expect:
    case Op::within: return (*this)(value[0]);
    case Op::native: return native(value);
    default: break;
  }
  if (is_fold(value->op)) return loop(value);
  if (const std::optional<Id> quicker =
          value->op == Op::add && !value->real ? dot_of_loaded_bytes(value) : by_magic_number(value))
    return *quicker;
  std::vector<Id> operands;
  operands.reserve(value->operands.size());
  for (const Value& operand : value->operands) operands.push_back((*this)(operand));
  return arithmetic(value, std::move(operands));
}

Id ValueSelector::native(const Value& value) {
  Instruction instruction{static_cast<Opcode>(value->number), kind_of(value), {}, value->dx};
  switch (instruction.opcode) {
    case Opcode::carried: return code_.add({Opcode::read, instruction.kind, {carried_.at(value->dx)}});
    case Opcode::half: {
      const std::vector<ByteOf> bytes = bytes_of(value, 2);
      const ByteOf zero{code_.constant(0)};
      if (value->range.low >= 0) return code_.pick({bytes[0], bytes[1], zero, zero});
      if (value->dx == 1) return code_.add({Opcode::shift_right, Kind::i32, {bytes[0].word}, 16});
      return code_.add({Opcode::convert, Kind::i32, {bytes[0].word}, 0, 0, "i16"});
    }
    case Opcode::join_halves:
    case Opcode::join_bytes: {
      std::vector<ByteOf> bytes;
      for (const Value& part : value->operands)
        std::ranges::copy(bytes_of(part, 4 / std::ssize(value->operands)), std::back_inserter(bytes));
      return code_.pick(std::move(bytes));
    }
    case Opcode::weight: {
      auto& tables = context_.weights;
      const auto known =
          std::ranges::find(tables, value->stencil->identity, [](const auto& one) { return one->identity; });
      instruction.a = known - tables.begin();
      if (known == tables.end()) tables.push_back(value->stencil);
      break;
    }
    default: break;
  }
  for (const Value& operand : value->operands) instruction.operands.push_back((*this)(operand));
  return code_.add(std::move(instruction));
}

Id ValueSelector::loop(const Value& wanted) {
  const std::vector<Value> folds =
      is_outside_loops(wanted) ? loops_.at({wanted->number, wanted->fold_depth, wanted->level}) : std::vector{wanted};
  for (const Value& invariant : loop_invariants(folds)) (*this)(invariant);
  std::vector<Id> totals;
  totals.reserve(folds.size());
  for (const Value& fold : folds)
    totals.push_back(code_.add({Opcode::variable, kind_of(fold), {code_.constant(fold_start(fold))}}));

  const Id start = code_.add({Opcode::loop, Kind::other, {}, wanted->number, wanted->level});
  std::vector<Id> nexts;
  for (std::size_t i = 0; i < folds.size(); ++i) {
    const Value& fold = folds[i];
    Id total = code_.add({Opcode::read, kind_of(fold), {totals[i]}});
    if (fold->op == Op::fold_dot) {
      for (std::size_t term = 0; term < fold->operands.size(); term += 2)
        total = code_.add({Opcode::fma, Kind::f32, {(*this)(fold[term]), (*this)(fold[term + 1]), total}});
    } else if (fold->op == Op::fold_sum) {
      total = code_.add({Opcode::add, kind_of(fold), {total, (*this)(fold[0])}});
    } else {
      total = arithmetic(make_node(fold_step(fold), {fold, fold[0]}), {total, (*this)(fold[0])});
    }
    nexts.push_back(total);
  }
  for (std::size_t i = 0; i < folds.size(); ++i) code_.add({Opcode::assign, Kind::other, {totals[i], nexts[i]}});
  code_[start].word = std::to_string(std::clamp(kInstructionsPerTrip / (code_.size() - start), 1, 8));
  code_.add({Opcode::end});

  for (std::size_t i = 0; i < folds.size(); ++i)
    code_.remember(folds[i], code_.add({Opcode::read, kind_of(folds[i]), {totals[i]}}));
  return *code_.find(wanted);
}

}  // namespace pipeline_runtime::cuda
