#include "runtime/formula/math.hpp"
#include "runtime/plan/dataflow.hpp"
#include "runtime/plan/passes.hpp"

namespace pipeline_runtime {

void add_parameter_checks(Program& program) {
  if (program.checks.empty()) return;
  const Dataflow flow(program);
  std::set<std::size_t> running;
  for (const Kernel& kernel : program.kernels) running.insert(kernel.stages.begin(), kernel.stages.end());
  const auto is_unread = [&](const Value& value) {
    return value->op == Op::load && flow.readers[value->number].empty();
  };
  std::erase_if(program.checks, [&](const ParameterCheck& check) {
    return !running.contains(check.stage) || std::ranges::any_of(values_of({check.holds}), is_unread);
  });
  if (program.checks.empty()) return;

  Value first_failed = -1;
  Kernel kernel{.island = kIslandOfChecks};
  for (auto index = std::ssize(program.checks); index-- > 0;) {
    first_failed = select(program.checks[index].holds, first_failed, index);
    kernel.stages = {program.checks[index].stage};
  }
  const TensorId verdict = std::ssize(program.tensors);
  program.tensors.push_back({.name = "bad_parameters", .spec = {Type::i32, {1}}, .is_output = true});
  program.outputs.push_back(verdict);
  program.failed_check = verdict;
  kernel.body = Formula{.stores = {{verdict, {first_failed}}}};
  program.kernels.push_back(std::move(kernel));
}

}  // namespace pipeline_runtime
