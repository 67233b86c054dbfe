// The rules of the planner's level. A stage or a pass that breaks one is a fault of ours, never the user's.
#include <fmt/core.h>

#include <stdexcept>

#include "runtime/formula/print.hpp"
#include "runtime/plan/passes.hpp"

namespace pipeline_runtime {
namespace {

/// Gives the rule that is broken, or nothing.
using Fault = std::string_view;

bool are_all(const std::vector<Value>& values, bool real) {
  return std::ranges::all_of(values, [&](const Value& value) { return value->real == real; });
}

Fault check_load(const Value& load, const Program& program) {
  if (load->number < 0 || load->number >= std::ssize(program.tensors)) return "a load names a tensor";
  const Spec& spec = program.tensors[load->number].spec;
  if (load->operands.size() != spec.shape.size() || !are_all(load->operands, false))
    return "a load has an integer index for each axis";
  for (std::size_t axis = 0; axis < spec.shape.size(); ++axis) {
    if (!load[axis]->range.within({0, spec.shape[axis] - 1})) return "a load stays inside its tensor";
  }
  return load->real == is_float(spec.type) ? Fault() : "a load is of its tensor's kind";
}

Fault check_arithmetic(const Value& value) {
  const std::vector<Value>& operands = value->operands;
  const bool real = operands.back()->real;
  if (value->op == Op::select) {
    const bool is_sound = !value[0]->real && value[0]->range.within({0, 1}) && value[1]->real == real;
    return is_sound ? Fault() : "a select has a condition, and two values of one kind";
  }
  if (!are_all(operands, real)) return "the operands are of one kind";
  if (!real && (value->op == Op::divide || value->op == Op::remainder) && value[1]->range.low < 1)
    return "an integer divisor is positive";
  const bool takes_integer = value->op == Op::border || value->op == Op::both || value->op == Op::either ||
                             value->op == Op::to_float || value->op == Op::from_bits || value->op == Op::fold_sum;
  const bool takes_real = value->op == Op::fma || value->op == Op::fold_dot ||
                          (value->op > Op::to_float && !takes_integer && !is_fold(value->op));
  return (real ? takes_integer : takes_real) ? "the operation exists for this kind of number" : Fault();
}

Fault check_value(const Value& value, const Formula& formula, const Program& program) {
  const std::optional<std::size_t> arity = arity_of(value->op);
  if (arity ? value->operands.size() != *arity : value->operands.empty()) return "an operation has all its operands";
  if (reads_neighbours(value) && (value->border == Border::wrap || (value[0]->varies & kVariesWithCounter) != 0))
    return "neighbours are near, and outside any loop";
  switch (value->op) {
    case Op::constant:
    case Op::counter: return {};
    case Op::native: return "only a generator makes native instructions";
    case Op::coordinate:
      return value->number < std::ssize(formula.domain) && value->range.within({0, formula.domain[value->number] - 1})
                 ? Fault()
                 : "a coordinate runs over the domain";
    case Op::parameter: return value->number < std::ssize(program.parameters) ? Fault() : "a parameter exists";
    case Op::load: return check_load(value, program);
    case Op::window: {
      const Reduction reduction = value->stencil->reduction;
      const bool takes_either = reduction == Reduction::min || reduction == Reduction::max;
      return takes_either || value->real == (reduction == Reduction::dot) ? Fault()
                                                                          : "a window suits its source's kind";
    }
    default: return check_arithmetic(value);
  }
}

Fault check_formula(const Formula& formula, const Program& program) {
  for (const Value& value : formula.values()) {
    if (const Fault fault = check_value(value, formula, program); !fault.empty()) return fault;
  }
  for (const Value& root : formula.roots()) {
    if ((root->varies & kVariesWithCounter) != 0) return "a counter is used only inside its loop";
  }
  for (const Store& store : formula.stores) {
    const Spec& spec = program.tensors[store.tensor].spec;
    const Axes axes(spec.shape);
    if (axes.domain() != formula.domain || axes.channels() != std::ssize(store.channels))
      return "a store covers its tensor";
    const auto fits = [&](const Value& value) { return value->real || value->range.within(range_of(spec.type)); };
    if (!are_all(store.channels, is_float(spec.type)) || !std::ranges::all_of(store.channels, fits))
      return "a stored value is of its tensor's type";
  }
  return {};
}

}  // namespace

void check(const Program& program) {
  std::vector<bool> is_written(program.tensors.size());
  for (const Kernel& kernel : program.kernels) {
    Fault fault = kernel.formula() != nullptr ? check_formula(*kernel.formula(), program) : Fault();
    for (const TensorId tensor : fault.empty() ? kernel.reads() : std::vector<TensorId>()) {
      if (program.tensors[tensor].role == Role::computed && !is_written[tensor])
        fault = "a kernel comes after those that it reads from";
    }
    for (const TensorId tensor : kernel.writes()) {
      if (is_written[tensor]) fault = "one kernel writes each tensor";
      is_written[tensor] = true;
    }
    if (fault.empty()) continue;
    throw std::logic_error(fmt::format("stage '{}' breaks the rule that {}\n{}", program.stage_names(kernel).back(),
                                       fault, kernel.formula() != nullptr ? print(*kernel.formula()) : ""));
  }
}

}  // namespace pipeline_runtime
