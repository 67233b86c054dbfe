#include "platform/cuda/device/mapping.hpp"

#include "runtime/plan/dataflow.hpp"
#include "runtime/plan/limits.hpp"
#include "runtime/plan/pattern.hpp"

namespace pipeline_runtime::cuda {
namespace {

/// A copy reads and writes every byte, and a kernel then reads it once more. With a halo, this many passes cost as
/// much.
constexpr double kMostUncachedPasses = 2;

double passes_of_all(const Plan& plan, const Dataflow& flow, TensorId tensor) {
  double passes = 0;
  for (const std::size_t reader : flow.readers[tensor]) {
    const Formula& formula = *plan.program.kernels[reader].formula();
    const double rereading = formula.halo().y > limits::kHaloY ? plan.schedules[reader].value().passes : 1;
    passes += passes_over(formula, tensor, plan.program.tensors[tensor].spec.shape) * rereading;
  }
  return passes;
}

}  // namespace

std::vector<bool> choose_mapped(const Plan& plan, const Device& device) {
  const Program& program = plan.program;
  const Options::Transfer wanted = plan.options.memory;
  std::vector<bool> is_mapped(program.tensors.size());
  if (program.failed_check) is_mapped[*program.failed_check] = true;  // It is wanted of every frame, downloaded or not.
  if (wanted == Options::Transfer::copy || (wanted == Options::Transfer::automatic && !device.is_integrated)) {
    return is_mapped;
  }
  const Dataflow flow(program);
  const bool maps_all = wanted == Options::Transfer::mapped || device.caches_host_memory;
  for (TensorId id = 0; id < std::ssize(is_mapped); ++id) {
    const TensorEntry& tensor = program.tensors[id];
    // An input that is also an output needs a copy that outlasts the caller's.
    if (plan.arena.placements[id].region != Region::frame || (tensor.role == Role::input && tensor.is_output)) continue;
    is_mapped[id] =
        is_mapped[id] || maps_all || (!tensor.is_dense && passes_of_all(plan, flow, id) <= kMostUncachedPasses);
  }
  for (const Kernel& kernel : program.kernels) {
    // Atomics stay on the device.
    for (const auto& [tensor, combine] : kernel.accumulators()) is_mapped[tensor] = false;
  }
  return is_mapped;
}

}  // namespace pipeline_runtime::cuda
