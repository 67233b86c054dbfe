#include "runtime/program/program.hpp"

#include <algorithm>

namespace pipeline_runtime {

namespace {

std::vector<TensorId> operands_of(const Primitive& primitive, bool are_read) {
  std::vector<TensorId> tensors;
  for (const Primitive::Operand& operand : primitive.operands) {
    if ((operand.use == Primitive::Use::read) == are_read && std::ranges::count(tensors, operand.tensor) == 0)
      tensors.push_back(operand.tensor);
  }
  return tensors;
}

}  // namespace

std::vector<TensorId> Kernel::reads() const {
  if (primitive() != nullptr) return operands_of(*primitive(), true);
  return formula() != nullptr ? formula()->reads() : call()->reads;
}

std::vector<TensorId> Kernel::writes() const {
  if (primitive() != nullptr) return operands_of(*primitive(), false);
  return formula() != nullptr ? formula()->writes() : call()->writes;
}

std::map<TensorId, Combine> Kernel::accumulators() const {
  std::map<TensorId, Combine> found;
  if (primitive() != nullptr) {
    for (const Primitive::Operand& operand : primitive()->operands) {
      if (operand.use == Primitive::Use::cleared) found.emplace(operand.tensor, Combine::add);
    }
  }
  if (formula() == nullptr) return found;
  for (const Scatter& scatter : formula()->scatters) found.emplace(scatter.tensor, scatter.combine);
  return found;
}

bool Kernel::is_exact() const {
  if (primitive() != nullptr) return primitive()->is_exact;
  // Atomics add floats in whatever order they arrive.
  return formula() != nullptr &&
         std::ranges::none_of(formula()->values(), [](const Value& value) { return is_approximate(value->op); }) &&
         std::ranges::none_of(formula()->scatters, [](const Scatter& scatter) { return scatter.value->real; });
}

Value load_from(TensorId tensor, const Spec& spec, const Index& at) {
  Index inside;
  for (std::size_t axis = 0; axis < spec.shape.size(); ++axis)
    inside.push_back(through_border(at.at(axis), spec.shape[axis], Border::zero));
  const Range bounds = is_float(spec.type) ? Range{} : range_of(spec.type);
  return make(Op::load, std::move(inside), {.number = tensor, .is_real = is_float(spec.type), .bounds = bounds});
}

TensorId Program::add_constant(std::string name, Array contents) {
  tensors.push_back({std::move(name), {contents.type(), contents.shape()}, Role::constant, std::move(contents)});
  return std::ssize(tensors) - 1;
}

std::vector<std::string> Program::stage_names(const Kernel& kernel) const {
  std::vector<std::string> names;
  names.reserve(kernel.stages.size());
  for (const std::size_t stage : kernel.stages) names.push_back(stages[stage].name);
  return names;
}

std::int64_t Program::bytes_moved(const Kernel& kernel) const {
  std::int64_t bytes = 0;
  for (const auto& ids : {kernel.reads(), kernel.writes()}) {
    for (const TensorId id : ids) bytes += tensors[id].layout().payload_bytes();
  }
  return bytes;
}

std::vector<TensorInfo> Program::describe(const std::vector<TensorId>& ids) const {
  std::vector<TensorInfo> infos;
  for (const TensorId id : ids) {
    infos.push_back(tensors[id].spec.info(tensors[id].name));
    infos.back().exact = tensors[id].exact;
    infos.back().source = tensors[id].source;
    if (const auto& list = tensors[id].list) {
      infos.back().columns = list->columns;
      infos.back().labels = list->labels;
      if (list->pixels) infos.back().transforms = {list->pixels->transform};
    }
  }
  return infos;
}

std::vector<TensorInfo> Program::describe_outputs() const {
  return describe({outputs.begin(), outputs.begin() + static_cast<std::ptrdiff_t>(shown_outputs)});
}

}  // namespace pipeline_runtime
