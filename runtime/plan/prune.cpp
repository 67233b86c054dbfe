#include "runtime/plan/dataflow.hpp"
#include "runtime/plan/passes.hpp"

namespace pipeline_runtime {

void prune(Program& program) {
  const Dataflow flow(program);
  std::vector<bool> needed(program.kernels.size());
  for (std::vector<TensorId> pending = program.outputs; !pending.empty();) {
    const TensorId tensor = pending.back();
    pending.pop_back();
    const auto& writer = flow.writer[program.tensors[tensor].next.value_or(tensor)];
    if (!writer || needed[*writer]) continue;
    needed[*writer] = true;
    pending.insert(pending.end(), flow.reads[*writer].begin(), flow.reads[*writer].end());
  }
  keep_kernels(program, needed);
}

}  // namespace pipeline_runtime
