#include "runtime/plan/dataflow.hpp"
#include "runtime/plan/passes.hpp"

namespace pipeline_runtime {

void mark_inexact(Program& program) {
  const Dataflow flow(program);
  std::vector<TensorId> pending;
  const auto add_results = [&](std::size_t kernel) {
    pending.insert(pending.end(), flow.writes[kernel].begin(), flow.writes[kernel].end());
  };
  for (std::size_t kernel = 0; kernel < program.kernels.size(); ++kernel) {
    if (!program.kernels[kernel].is_exact()) add_results(kernel);
  }
  while (!pending.empty()) {
    const TensorId tensor = pending.back();
    pending.pop_back();
    if (!program.tensors[tensor].exact) continue;
    program.tensors[tensor].exact = false;
    if (const std::optional<TensorId>& state = program.tensors[tensor].previous) pending.push_back(*state);
    for (const std::size_t reader : flow.readers[tensor]) add_results(reader);
  }
}

}  // namespace pipeline_runtime
