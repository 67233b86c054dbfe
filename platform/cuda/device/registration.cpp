#include "platform/cuda/device/registration.hpp"

#include <algorithm>
#include <list>
#include <mutex>

#include "platform/cuda/device/device.hpp"

namespace pipeline_runtime::cuda {
namespace {

struct Registration {
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
  Owned<void*> handle;
  int users = 0;
};

struct Registrations {
  std::mutex mutex;
  std::list<Registration> all;
};

/// Never destroyed, since a pipeline in a static variable may outlive it.
Registrations& registrations() {
  static auto* const of_process = new Registrations;
  return *of_process;
}

CUresult stop_using(void* registration) {
  const std::lock_guard lock(registrations().mutex);
  registrations().all.remove_if([&](Registration& each) { return &each == registration && --each.users == 0; });
  return CUDA_SUCCESS;
}

}  // namespace

Owned<void*> register_memory(const Device& device, void* data, std::size_t bytes) {
  const auto start = reinterpret_cast<std::uintptr_t>(data);
  const std::lock_guard lock(registrations().mutex);
  std::list<Registration>& all = registrations().all;
  auto shared =
      std::ranges::find_if(all, [&](const auto& each) { return each.start < start + bytes && start < each.end; });
  bool is_whole = shared == all.end() || (shared->start <= start && start + bytes <= shared->end);
  if (shared == all.end()) {
    const CUresult result = device.cuMemHostRegister.unchecked(data, bytes, CU_MEMHOSTREGISTER_DEVICEMAP);
    if (result == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED) {
      if (device.can_reach(data, bytes)) return {};
      is_whole = false;
    } else {
      device.check(result, device.cuMemHostRegister.name);
      shared = all.insert(all.end(), {start, start + bytes, {data, device.cuMemHostUnregister.unchecked}});
    }
  }
  if (!is_whole) throw Error("a part of this memory is pinned already; pin all of a buffer at once");
  ++shared->users;
  return {&*shared, stop_using};
}

}  // namespace pipeline_runtime::cuda
