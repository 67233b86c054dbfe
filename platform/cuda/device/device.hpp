#pragma once

#include <cstdint>
#include <string>

#include "pipeline_runtime/error.hpp"
#include "platform/cuda/device/driver.hpp"

namespace pipeline_runtime::cuda {

/// Where a kernel finds a tensor, laid out as access.cuh's View.
struct Location {
  CUdeviceptr address = 0;
  std::uint32_t pitch = 0;
};

inline void* as_pointer(CUdeviceptr address) {
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr): the driver's addresses are numbers
}

/// Page-locked host memory, which kernels can reach too.
struct PinnedMemory {
  Owned<void*> host;
  Owned<void*> registration;  ///< If the driver did not allocate it.
  CUdeviceptr device = 0;
  std::size_t bytes = 0;

  [[nodiscard]] std::byte* data() const { return static_cast<std::byte*>(host.get()); }
};

/// 87 for sm_87.
int architecture_of_first_device(const Driver& driver);

/// The first GPU and its primary context, which the rest of the process shares.
class Device : public Driver {
 public:
  /// Makes the context current, and then restores whichever the caller had. It also relaxes this thread's capture mode:
  /// by default, while any thread captures a graph, no other may even look at an event.
  class Use {
   public:
    explicit Use(const Device& device) : device_(device) {
      device.cuCtxPushCurrent(device.context);
      device.cuThreadExchangeStreamCaptureMode.unchecked(&mode_);
    }
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use() {
      device_.cuThreadExchangeStreamCaptureMode.unchecked(&mode_);
      device_.cuCtxPopCurrent.unchecked(nullptr);
    }

   private:
    const Device& device_;
    CUstreamCaptureMode mode_ = CU_STREAM_CAPTURE_MODE_RELAXED;
  };

  /// An urgent one's streams and kernels go before others in the process.
  explicit Device(bool is_urgent = false);

  /// It never waits for the default stream.
  [[nodiscard]] Owned<CUstream> new_stream() const;
  [[nodiscard]] Owned<CUevent> new_event(bool is_timed) const;
  [[nodiscard]] Owned<CUdeviceptr> allocate(std::size_t bytes) const;
  /// Filled with zeros.
  [[nodiscard]] PinnedMemory allocate_pinned(std::size_t bytes) const;
  /// Where kernels reach device or pinned memory; 0 for any other.
  [[nodiscard]] CUdeviceptr look_up(const void* data) const;
  [[nodiscard]] bool can_reach(const void* data, std::size_t bytes) const;
  [[nodiscard]] bool is_managed(const void* data) const;

  [[nodiscard]] bool has_ended(CUevent event) const;
  /// Waits without keeping a core busy, whichever scheduling flags the process has chosen.
  void await(CUevent event) const;
  [[nodiscard]] double microseconds_between(CUevent first, CUevent second) const;

  std::string name;
  int sm_count = 0;
  int priority = 0;                 ///< As CUDA counts it: lower goes first.
  bool is_integrated = false;       ///< It shares its memory with the CPU.
  bool caches_host_memory = false;  ///< As Thor does, and Orin does not.
  CUcontext context = nullptr;

 private:
  Owned<CUdevice> retained_;
};

}  // namespace pipeline_runtime::cuda
