// The state of the stand-in driver. The environment steers it:
//   STANDIN_SEED        the order in which queued work runs
//   STANDIN_FAIL_CALL   the call, counted from 1, that fails
//   STANDIN_FAIL_NVRTC  likewise for NVRTC
//   STANDIN_SKIP_WAIT   the wait for an event, or the edge of a graph, counted from 1, that is left out
//   STANDIN_FAULT       "NAME:N": the Nth launch of a kernel with NAME in its name faults half way
//   STANDIN_TIMER_STEP  the timer's step, in nanoseconds
//   STANDIN_ARCH        the compute capability, as in 87
//   STANDIN_SMS         the number of SMs
//   STANDIN_MEMORY      the device's memory, in bytes
//   STANDIN_INTEGRATED  1: it shares the CPU's memory, as Orin does; 2: it also caches that, as Thor does
//   STANDIN_MANAGED     1: every allocation is said to be managed memory
//   STANDIN_LOG         a file that gets, at exit, each function's number of calls, and other counts
#pragma once

#include <cuda.h>

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "tests/standin/lane.hpp"
#include "tests/standin/queue.hpp"

struct CUstream_st {
  standin::TaskRef last;
  bool is_capturing = false;
  bool is_spoilt = false;  ///< The host has waited for it during a capture.
  std::vector<std::function<void()>> captured;
};

struct CUevent_st {
  bool is_timed = false;
  standin::TaskRef recorded;
};

struct CUfunc_st {
  std::string name;
  const standin::Entry* entry = nullptr;
};

namespace standin {

long long setting(const char* name, long long otherwise);
unsigned long long nanoseconds();

struct Gpu {
  Gpu();
  ~Gpu();

  [[nodiscard]] bool is_allocated(const void* address, std::size_t bytes) const;
  [[nodiscard]] std::size_t leaks() const { return allocations.size() + handles.size() + context_users; }
  bool skips_next_wait() { return ++wait_count == skipped_wait; }
  /// A race counts as a fault.
  [[nodiscard]] CUresult status() const { return queue.race_count > 0 ? CUDA_ERROR_ILLEGAL_ADDRESS : fault; }
  /// Work does nothing once a kernel has faulted.
  TaskRef submit(std::vector<TaskRef> after, std::function<void()> work, const TaskRef& left_out = nullptr);
  CUresult enqueue(CUstream stream, std::function<void()> work);
  /// A launch, with its argument copied now.
  std::function<void()> launch(CUfunction function, unsigned blocks, unsigned threads, unsigned shared_bytes,
                               void** arguments);

  template <class T>
  T* adopt(T* handle) {
    handles.insert(handle);
    return handle;
  }
  template <class T>
  CUresult destroy(T* handle) {
    if (handles.erase(handle) == 0) return CUDA_ERROR_INVALID_HANDLE;
    delete handle;
    return CUDA_SUCCESS;
  }

  std::mutex mutex;
  Queue queue;
  CUresult fault = CUDA_SUCCESS;
  std::map<const char*, std::size_t> allocations;
  std::set<const void*> handles;
  int context_users = 0;
  long long launches_until_fault = 0;
  std::string faulty_kernel;
  long long call_count = 0;
  long long failing_call = setting("STANDIN_FAIL_CALL", 0);
  long long wait_count = 0;
  long long skipped_wait = setting("STANDIN_SKIP_WAIT", 0);
  std::map<std::string, long long> calls;
};

Gpu& gpu();

}  // namespace standin
