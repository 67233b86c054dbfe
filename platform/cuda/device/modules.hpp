#pragma once

#include <map>
#include <string>

#include "platform/cuda/compile/compiler.hpp"
#include "platform/cuda/device/device.hpp"

namespace pipeline_runtime::cuda {

struct Launch {
  CUfunction function = nullptr;
  unsigned blocks = 0;
  unsigned threads = 0;
  unsigned shared_bytes = 0;
};

struct LoadedKernel {
  std::string subject;
  Signature signature;
  /// They all take the same argument. A formula has one, a primitive may have several, and an external call has none.
  std::vector<Launch> launches;
};

/// A program's kernels, compiled for a device and loaded onto it.
class Modules {
 public:
  Modules(const Device& device, const Plan& plan);

  std::vector<LoadedKernel> kernels;
  std::vector<std::optional<LoadedKernel>> for_any_rows;  ///< The second version of those that have one.
  CUfunction timer_probe = nullptr;
  CUfunction copy_rows = nullptr;

 private:
  CUfunction load(const std::string& source, const std::string& cubin, const std::string& name, int registers = 0);
  Launch load(const CompiledKernel& kernel);

  const Device& device_;
  Compiler compiler_;
  std::map<std::string, Owned<CUmodule>> by_source_;
};

}  // namespace pipeline_runtime::cuda
