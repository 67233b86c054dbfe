#include "runtime/plan/dataflow.hpp"
#include "runtime/plan/passes.hpp"

namespace pipeline_runtime {
namespace {

/// The tensor that a kernel's one result is a copy of, byte for byte.
std::optional<TensorId> original_of(const Kernel& kernel, const Program& program) {
  const Formula* formula = kernel.formula();
  if (formula == nullptr || formula->stores.size() != 1 || formula->stores[0].channels[0]->op != Op::load) return {};
  const Store& store = formula->stores[0];
  const TensorId source = store.channels[0]->number;
  const Spec& from = program.tensors[source].spec;
  const Spec& to = program.tensors[store.tensor].spec;
  const Axes axes(from.shape);
  if (from.type != to.type || axes.domain() != formula->domain || axes.channels() != std::ssize(store.channels) ||
      Layout(from.type, from.shape).pitch != Layout(to.type, to.shape).pitch) {
    return {};
  }
  for (int channel = 0; channel < axes.channels(); ++channel) {
    if (store.channels[channel] != load_from(source, from, axes.index(position_in(axes.domain()), channel))) return {};
  }
  return source;
}

}  // namespace

void trim_primitives(Program& program, const Target& target) {
  const Dataflow flow(program);
  const Primitive::Needed other = target.is_gpu() ? Primitive::Needed::on_cpu : Primitive::Needed::on_gpu;
  for (Kernel& kernel : program.kernels) {
    auto* primitive = std::get_if<Primitive>(&kernel.body);
    if (primitive == nullptr) continue;
    std::erase_if(primitive->operands, [&](const Primitive::Operand& operand) { return operand.needed == other; });
    for (Primitive::Operand& operand : primitive->operands) {
      while (const std::optional<std::size_t>& writer = flow.writer[operand.tensor]) {
        const std::optional<TensorId> original = original_of(program.kernels[*writer], program);
        if (!original) break;
        operand.tensor = *original;
        program.tensors[*original].is_dense = true;
      }
    }
  }
  prune(program);
}

}  // namespace pipeline_runtime
