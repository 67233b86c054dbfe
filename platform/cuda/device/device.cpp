#include "platform/cuda/device/device.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <new>
#include <thread>

#include "platform/cuda/device/registration.hpp"

namespace pipeline_runtime::cuda {
namespace {

// A nap and its overrun last an eighth of the wait so far, so a short frame is polled for, and a long one is late by at
// most that share. The overrun is mostly Linux's timer slack.
constexpr std::chrono::microseconds kNapOverrun(60);
constexpr std::chrono::microseconds kLongestNap(1000);
constexpr int kNapsPerWait = 8;

Owned<void*> allocate_pages(std::size_t bytes) {
  void* pages = nullptr;
  if (posix_memalign(&pages, sysconf(_SC_PAGESIZE), bytes) != 0) throw std::bad_alloc();
  return {pages, [](void* memory) {
            std::free(memory);
            return CUDA_SUCCESS;
          }};
}

}  // namespace

int architecture_of_first_device(const Driver& driver) {
  CUdevice device = 0;
  int major = 0;
  int minor = 0;
  driver.cuDeviceGet(&device, 0);
  driver.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  driver.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
  return 10 * major + minor;
}

Device::Device(bool is_urgent) {
  CUdevice device = 0;
  cuDeviceGet(&device, 0);
  std::array<char, 256> text{};
  cuDeviceGetName(text.data(), static_cast<int>(text.size() - 1), device);
  name = text.data();
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    cuDeviceGetAttribute(&value, which, device);
    return value;
  };
  sm_count = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  is_integrated = attribute(CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0;
  caches_host_memory = is_integrated && attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) != 0;
  cuDevicePrimaryCtxRetain(&context, device);
  retained_ = {device, cuDevicePrimaryCtxRelease.unchecked};
  if (!is_urgent) return;
  const Use use(*this);
  cuCtxGetStreamPriorityRange(nullptr, &priority);
}

Owned<CUstream> Device::new_stream() const {
  return create(cuStreamCreateWithPriority, cuStreamDestroy, CU_STREAM_NON_BLOCKING, priority);
}

Owned<CUevent> Device::new_event(bool is_timed) const {
  return create(cuEventCreate, cuEventDestroy, is_timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING);
}

Owned<CUdeviceptr> Device::allocate(std::size_t bytes) const {
  return create(cuMemAlloc, cuMemFree, std::max<std::size_t>(bytes, 1));
}

PinnedMemory Device::allocate_pinned(std::size_t bytes) const {
  constexpr unsigned kMapped = CU_MEMHOSTALLOC_DEVICEMAP;
  const std::size_t allocated = std::max<std::size_t>(bytes, 1);
  PinnedMemory memory{.bytes = bytes};
  if (caches_host_memory) {
    // Such a GPU caches memory that was registered, but still not what the driver allocates.
    memory.host = allocate_pages(allocated);
    memory.registration = register_memory(*this, memory.host.get(), allocated);
  } else {
    memory.host = create(cuMemHostAlloc, cuMemFreeHost, allocated, kMapped);
  }
  cuMemHostGetDevicePointer(&memory.device, memory.host.get(), 0U);
  std::memset(memory.data(), 0, bytes);
  return memory;
}

CUdeviceptr Device::look_up(const void* data) const {
  CUdeviceptr address = 0;
  const CUresult result = cuPointerGetAttribute.unchecked(&address, CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
                                                          reinterpret_cast<CUdeviceptr>(data));
  if (result == CUDA_ERROR_INVALID_VALUE) return 0;
  check(result, cuPointerGetAttribute.name);
  return address;
}

bool Device::can_reach(const void* data, std::size_t bytes) const {
  return look_up(data) != 0 && look_up(static_cast<const std::byte*>(data) + bytes - 1) != 0;
}

bool Device::is_managed(const void* data) const {
  unsigned answer = 0;
  const CUresult result =
      cuPointerGetAttribute.unchecked(&answer, CU_POINTER_ATTRIBUTE_IS_MANAGED, reinterpret_cast<CUdeviceptr>(data));
  if (result != CUDA_ERROR_INVALID_VALUE) check(result, cuPointerGetAttribute.name);
  return answer != 0;
}

bool Device::has_ended(CUevent event) const {
  const CUresult result = cuEventQuery.unchecked(event);
  if (result != CUDA_ERROR_NOT_READY) check(result, cuEventQuery.name);
  return result == CUDA_SUCCESS;
}

void Device::await(CUevent event) const {
  using std::chrono::steady_clock;
  for (const steady_clock::time_point start = steady_clock::now(); !has_ended(event);) {
    const steady_clock::duration nap = (steady_clock::now() - start) / kNapsPerWait - kNapOverrun;
    if (nap.count() > 0) std::this_thread::sleep_for(std::min<steady_clock::duration>(nap, kLongestNap));
  }
}

double Device::microseconds_between(CUevent first, CUevent second) const {
  float milliseconds = 0;
  cuEventElapsedTime(&milliseconds, first, second);
  return milliseconds * 1e3;
}

}  // namespace pipeline_runtime::cuda
