// The CUDA driver, loaded at run time so that one binary runs with or without it. Every call is checked.
#pragma once

#include <cuda.h>

#include <utility>

namespace pipeline_runtime::cuda {

// clang-format off
#define PIPELINE_RUNTIME_DRIVER_FUNCTIONS(X) \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuGetErrorString) \
  X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute) X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) \
  X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuThreadExchangeStreamCaptureMode) \
  X(cuMemGetInfo) X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemFreeHost) X(cuMemHostGetDevicePointer) \
  X(cuMemHostRegister) X(cuMemHostUnregister) X(cuPointerGetAttribute) \
  X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpy2DAsync) X(cuMemsetD32Async) \
  X(cuStreamCreateWithPriority) X(cuStreamDestroy) X(cuStreamWaitEvent) X(cuStreamSynchronize) \
  X(cuCtxGetStreamPriorityRange) X(cuStreamBeginCapture) X(cuStreamEndCapture) \
  X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventQuery) X(cuEventElapsedTime) \
  X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuOccupancyMaxActiveBlocksPerMultiprocessor) \
  X(cuFuncSetAttribute) X(cuLaunchKernel) \
  X(cuGraphCreate) X(cuGraphDestroy) X(cuGraphAddKernelNode) X(cuGraphAddMemsetNode) X(cuGraphAddEventRecordNode) \
  X(cuGraphAddChildGraphNode) X(cuGraphKernelNodeSetAttribute) \
  X(cuGraphInstantiateWithFlags) X(cuGraphExecDestroy) X(cuGraphExecKernelNodeSetParams) X(cuGraphLaunch)
// clang-format on

class Driver {
 public:
  template <class Pointer>
  struct Function {
    /// Throws an Error that names the call and the cause.
    template <class... Arguments>
    void operator()(Arguments... arguments) const {
      driver->check(unchecked(arguments...), name);
    }

    const Driver* driver;
    const char* name;
    Pointer unchecked = nullptr;
  };

  /// Throws BackendUnavailable if there is no driver, or no device.
  Driver();
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  ~Driver() = default;

  void check(CUresult result, const char* call) const;

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a name
#define PIPELINE_RUNTIME_DECLARE(call) Function<decltype(&::call)> call{this, #call};
  PIPELINE_RUNTIME_DRIVER_FUNCTIONS(PIPELINE_RUNTIME_DECLARE)
#undef PIPELINE_RUNTIME_DECLARE

  int version = 0;  ///< As in 12060 for 12.6.
};

/// Owns a driver handle. A failure to release it is ignored: the context is lost by then, and has said so.
template <class Handle>
class Owned {
 public:
  using Release = CUresult (*)(Handle);

  Owned() = default;
  Owned(Handle handle, Release release) : handle_(handle), release_(release) {}
  Owned(Owned&& other) noexcept : handle_(other.handle_), release_(std::exchange(other.release_, nullptr)) {}
  Owned& operator=(Owned&& other) noexcept {
    std::swap(handle_, other.handle_);
    std::swap(release_, other.release_);
    return *this;
  }
  ~Owned() {
    if (release_ != nullptr) release_(handle_);
  }

  [[nodiscard]] Handle get() const { return handle_; }

 private:
  Handle handle_{};
  Release release_ = nullptr;
};

/// Calls a function whose first argument receives a new handle.
template <class Handle, class Create, class... Arguments>
Owned<Handle> create(const Create& function, const Driver::Function<CUresult (*)(Handle)>& release,
                     Arguments... arguments) {
  Handle handle{};
  function(&handle, arguments...);
  return {handle, release.unchecked};
}

}  // namespace pipeline_runtime::cuda
