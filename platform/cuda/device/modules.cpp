#include "platform/cuda/device/modules.hpp"

#include <algorithm>

#include "platform/cuda/errors.hpp"

namespace pipeline_runtime::cuda {

/// Shared memory comes out of the L1 cache, which holds the loads that are on their way. Left alone, the driver would
/// give nearly all of it to such blocks.
constexpr std::int64_t kLargeSharedBytes = 24 << 10;
constexpr int kSharedPercent = 72;

Modules::Modules(const Device& device, const Plan& plan)
    : device_(device), compiler_(plan.target.architecture, device.version) {
  for (const Kernel& kernel : plan.program.kernels) kernels.push_back({subject_of(kernel, plan.program)});
  for_any_rows.resize(kernels.size());
  for (const CompiledKernel& compiled : compile_kernels(plan, compiler_)) {
    const std::string subject = kernels[compiled.kernel].subject;
    const bool is_first = compiled.frame_rows == FrameRows::aligned;
    LoadedKernel& loaded =
        is_first ? kernels[compiled.kernel] : for_any_rows[compiled.kernel].emplace(LoadedKernel{subject});
    loaded.signature = compiled.signature;
    with_subject(subject, [&] { loaded.launches.push_back(load(compiled)); });
  }
  with_subject("the runtime's own kernels", [&] {
    const std::string cubin = compiler_.cubin(kOwnKernelsSource).bytes;
    timer_probe = load(kOwnKernelsSource, cubin, "timer_probe");
    copy_rows = load(kOwnKernelsSource, cubin, "copy_rows");
  });
}

CUfunction Modules::load(const std::string& source, const std::string& cubin, const std::string& name, int registers) {
  Owned<CUmodule>& module = by_source_[source];
  if (module.get() == nullptr) {
    try {
      module = create(device_.cuModuleLoadData, device_.cuModuleUnload, cubin.data());
    } catch (const Error&) {
      // The cache may have been filled by a newer toolkit than this driver understands.
      module =
          create(device_.cuModuleLoadData, device_.cuModuleUnload, compiler_.recompile(source, registers).bytes.data());
    }
  }
  CUfunction function = nullptr;
  device_.cuModuleGetFunction(&function, module.get(), name.c_str());
  return function;
}

Launch Modules::load(const CompiledKernel& kernel) {
  CUfunction function = load(kernel.source, kernel.cubin.bytes, kernel.name, kernel.registers);
  const auto shared_bytes = static_cast<unsigned>(kernel.shared_bytes);
  device_.cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, static_cast<int>(shared_bytes));
  if (kernel.shared_bytes >= kLargeSharedBytes)
    device_.cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, kSharedPercent);
  int per_sm = 0;
  device_.cuOccupancyMaxActiveBlocksPerMultiprocessor(&per_sm, function, kernel.threads, std::size_t{shared_bytes});
  const std::int64_t blocks = kernel.grid.blocks(std::int64_t{std::max(per_sm, 1)} * device_.sm_count);
  return {function, static_cast<unsigned>(blocks), static_cast<unsigned>(kernel.threads), shared_bytes};
}

}  // namespace pipeline_runtime::cuda
