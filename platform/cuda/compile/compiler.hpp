#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "platform/cuda/codegen/generate.hpp"
#include "platform/cuda/compile/kernel_cache.hpp"
#include "runtime/plan/plan.hpp"

namespace pipeline_runtime::cuda {

/// Turns CUDA source into cubins, on any thread. NVRTC is loaded only when the cache misses.
class Compiler {
 public:
  /// `driver_version` picks an NVRTC whose cubins that driver can load; 0 takes the newest.
  Compiler(int architecture, int driver_version);
  ~Compiler();

  /// As in "NVRTC 12.6", or "no NVRTC".
  static std::string nvrtc_found(int driver_version);

  struct Cubin {
    std::string bytes;
    bool is_cached = false;  ///< It is in the cache now.
  };
  /// `registers` is an estimate of what a thread needs, which saves trying with fewer.
  Cubin cubin(const std::string& source, int registers = 0);
  /// For a cached cubin that the driver rejects.
  Cubin recompile(const std::string& source, int registers = 0);
  [[nodiscard]] const KernelCache& cache() const { return cache_; }

 private:
  struct Nvrtc;
  const Nvrtc& nvrtc();
  [[nodiscard]] std::string key_of(const std::string& source, int registers) const;

  int driver_version_;
  bool is_for_jetson_;
  std::vector<std::string> options_;
  KernelCache cache_;
  std::mutex loading_;
  std::unique_ptr<Nvrtc> nvrtc_;
};

struct CompiledKernel : GeneratedKernel {
  std::size_t kernel = 0;  ///< In the plan.
  FrameRows frame_rows = FrameRows::aligned;
  Compiler::Cubin cubin;
};

/// A kernel's stages, for messages.
std::string subject_of(const Kernel& kernel, const Program& program);

/// Generates and compiles every formula, on all cores, and each distinct source once. One that reads or writes a
/// frame's own tensors gets a second version for any rows, unless the plan's options say that those are aligned.
std::vector<CompiledKernel> compile_kernels(const Plan& plan, Compiler& compiler);

/// The kernels that every pipeline has.
inline constexpr const char* kOwnKernelsSource = "#include \"copy_rows.cuh\"\n#include \"timer_probe.cuh\"\n";

}  // namespace pipeline_runtime::cuda
