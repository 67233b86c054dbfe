#include "runtime/run/step_runner.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "runtime/run/backend.hpp"

namespace pipeline_runtime {
namespace {

template <class Work>
void with_stage_name(const ExternalCall& step, const Work& work) {
  try {
    work();
  } catch (const ConfigError& mistake) {
    throw ConfigError(fmt::format("stage '{}': {}", step.setup.name, mistake.what()));
  } catch (...) {
    throw Error(fmt::format("stage '{}': {}", step.setup.name, current_exception_text()));
  }
}

}  // namespace

StepRunner::StepRunner(const ExternalCall& step, const Program& program, Memory memory)
    : step_(step),
      program_(program),
      call_{.numbers = std::vector<float>(step.parameters.size()), .is_first = true, .tensors = step.setup.inputs} {
  for (const TensorInfo& input : step.setup.inputs) call_.inputs.push_back(View::dense(nullptr, input, memory));
  for (const TensorInfo& result : step.results) call_.outputs.push_back(View::dense(nullptr, result, memory));
  with_stage_name(step, [&] {
    body_ = (memory == Memory::device ? step.stage->cuda : step.stage->cpu)(step.setup);
    if (!body_) throw Error("its body is empty");
  });
}

void StepRunner::call(Stream stream) {
  call_.stream = stream;
  for (std::size_t i = 0; i < call_.tensors.size(); ++i) {
    call_.tensors[i].transforms = step_.setup.inputs[i].transforms;
    call_.tensors[i].camera_matrices = step_.setup.inputs[i].camera_matrices;
  }
  for (std::size_t i = 0; i < call_.numbers.size(); ++i) {
    call_.numbers[i] = std::bit_cast<float>(program_.parameters[step_.parameters[i]]);
  }
  with_stage_name(step_, [&] { body_(call_); });
  call_.is_first = false;
}

bool StepRunner::is_outdated() const {
  const auto is_same_number = [&](float number, std::int64_t parameter) {
    return std::bit_cast<std::uint32_t>(number) == program_.parameters[parameter];
  };
  const auto is_same_place = [](const TensorInfo& a, const TensorInfo& b) {
    return a.transforms == b.transforms && a.camera_matrices == b.camera_matrices;
  };
  return !std::ranges::equal(call_.numbers, step_.parameters, is_same_number) ||
         !std::ranges::equal(call_.tensors, step_.setup.inputs, is_same_place);
}

std::string missing_cpu_body(const Program& program) {
  for (const Kernel& kernel : program.kernels) {
    const ExternalCall* call = kernel.call();
    if (call == nullptr || call->stage->cpu) continue;
    return fmt::format("stage '{}': {}", call->setup.name,
                       call->why_no_cpu.empty() ? call->stage->op + " has no CPU body" : call->why_no_cpu);
  }
  return {};
}

}  // namespace pipeline_runtime
