// What users can ask to see, with or without a device.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "pipeline_runtime/reference.hpp"
#include "platform/cuda/backend.hpp"
#include "platform/cuda/codegen/primitives.hpp"
#include "platform/cuda/compile/compiler.hpp"
#include "platform/cuda/device/driver.hpp"
#include "runtime/formula/print.hpp"

namespace pipeline_runtime {

std::string cuda_found() {
  std::string driver;
  int version = 0;
  try {
    const cuda::Driver found;
    version = found.version;
    driver = fmt::format("a driver for {}.{}", version / 1000, version % 1000 / 10);
  } catch (const Error& error) {
    driver = error.what();
  }
  return fmt::format("{}; {}", driver, cuda::Compiler::nvrtc_found(version));
}

std::string cuda::print_kernels(const Plan& plan) {
  const Program& program = plan.program;
  std::string text;
  for (std::size_t index = 0; index < program.kernels.size(); ++index) {
    const Kernel& kernel = program.kernels[index];
    if (kernel.call() != nullptr) continue;
    text += fmt::format("// kernel {}, for sm_{}: {}\n", index, plan.target.architecture,
                        fmt::join(program.stage_names(kernel), " + "));
    if (const Formula* formula = kernel.formula()) {
      text += fmt::format("/* Its formula:\n{}*/\n{}\n", print(*formula),
                          generate(kernel, plan.schedules[index].value(), program).source);
    } else {
      text += generate(*kernel.primitive(), program).at(0).source + "\n";
    }
  }
  return text;
}

}  // namespace pipeline_runtime
