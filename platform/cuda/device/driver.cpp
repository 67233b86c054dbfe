#include "platform/cuda/device/driver.hpp"

#include <fmt/core.h>

#include "platform/cuda/shared_library.hpp"
#include "runtime/run/backend.hpp"

namespace pipeline_runtime::cuda {
namespace {

/// Every function is asked for as it was in CUDA 12.2, the oldest on JetPack 6, whichever headers built this.
constexpr int kInterfaceVersion = 12020;

}  // namespace

Driver::Driver() {
  void* library = open_library({"libcuda.so.1"});
  if (library == nullptr) throw BackendUnavailable("no NVIDIA driver is installed (libcuda.so.1 did not load)");
  const auto find = reinterpret_cast<decltype(&::cuGetProcAddress)>(dlsym(library, "cuGetProcAddress_v2"));
  const auto load = [&](auto& function) {
    void* address = nullptr;
    if (find == nullptr ||
        find(function.name, &address, kInterfaceVersion, CU_GET_PROC_ADDRESS_DEFAULT, nullptr) != CUDA_SUCCESS ||
        address == nullptr) {
      throw BackendUnavailable(
          fmt::format("the NVIDIA driver lacks {}; it must support CUDA 12.2 or newer", function.name));
    }
    function.unchecked = reinterpret_cast<decltype(function.unchecked)>(address);
  };
#define PIPELINE_RUNTIME_LOAD(call) load(call);
  PIPELINE_RUNTIME_DRIVER_FUNCTIONS(PIPELINE_RUNTIME_LOAD)
#undef PIPELINE_RUNTIME_LOAD
  try {
    cuInit(0U);
    cuDriverGetVersion(&version);
  } catch (const Error& error) {
    throw BackendUnavailable(fmt::format("no CUDA device answers: {}", error.what()));
  }
}

void Driver::check(CUresult result, const char* call) const {
  if (result == CUDA_SUCCESS) return;
  const char* name = nullptr;
  const char* meaning = nullptr;
  cuGetErrorName.unchecked(result, &name);
  cuGetErrorString.unchecked(result, &meaning);
  // These faults in a kernel are sticky: they ruin the context for the whole process.
  const bool is_sticky = result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_LAUNCH_TIMEOUT ||
                         (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
  throw Error(fmt::format("{} failed with {} ({}){}", call, name != nullptr ? name : std::to_string(result),
                          meaning != nullptr ? meaning : "unknown error",
                          is_sticky ? "; the process must restart to use the GPU again" : ""));
}

}  // namespace pipeline_runtime::cuda
