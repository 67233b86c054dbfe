#include "platform/cuda/modules.hpp"

#include <algorithm>

namespace pipeline_runtime::cuda {

/// Many short blocks balance the SMs best. But each ends with an atomic for the timer, so a very large domain gets
/// several tiles for each warp.
constexpr std::int64_t kMaxWaves = 16;

Modules::Modules(const Device& device, const Program& program)
    : device_(device), compiler_(device.architecture, device.version) {
  for (CompiledKernel& kernel : compile_kernels(program, device.architecture, compiler_)) {
    if (kernel.source.empty()) {
      kernels.push_back({kernel.subject});
      continue;
    }
    naming(kernel.subject, [&] {
      CUfunction function = load(kernel.source, kernel.cubin.bytes, kernel.name);
      kernels.push_back({kernel.subject, kernel.signature, function, grid_for(kernel, function),
                         static_cast<unsigned>(kernel.threads)});
    });
  }
  naming("the runtime's own kernels", [&] {
    const std::string cubin = compiler_.cubin(kOwnKernelsSource).bytes;
    timer_probe = load(kOwnKernelsSource, cubin, "timer_probe");
    copy_rows = load(kOwnKernelsSource, cubin, "copy_rows");
  });
}

CUfunction Modules::load(const std::string& source, const std::string& cubin, const std::string& name) {
  Owned<CUmodule>& module = by_source_[source];
  if (module.get() == nullptr) {
    try {
      module = create(device_.cuModuleLoadData, device_.cuModuleUnload, cubin.data());
    } catch (const Error&) {
      // The cache may have been filled by a newer toolkit than this driver understands.
      module = create(device_.cuModuleLoadData, device_.cuModuleUnload, compiler_.recompile(source).bytes.data());
    }
  }
  CUfunction function = nullptr;
  device_.cuModuleGetFunction(&function, module.get(), name.c_str());
  return function;
}

unsigned Modules::grid_for(const GeneratedKernel& kernel, CUfunction function) const {
  int per_sm = 0;
  device_.cuOccupancyMaxActiveBlocksPerMultiprocessor(&per_sm, function, kernel.threads, std::size_t{0});
  const std::int64_t wave = std::int64_t{std::max(per_sm, 1)} * device_.sm_count;
  const std::int64_t most = std::clamp(kernel.affordable_blocks, wave, kMaxWaves * wave);
  // The fewest blocks that need no more rounds, so that all of them work to the end.
  return static_cast<unsigned>(ceil_div(kernel.blocks, ceil_div(kernel.blocks, most)));
}

}  // namespace pipeline_runtime::cuda
