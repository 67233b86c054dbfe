#include "tests/standin/gpu.hpp"

#include <chrono>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "tests/standin/grid.hpp"

extern "C" [[gnu::weak]] void __lsan_ignore_object(const void* object);  // NOLINT: LeakSanitizer's name for it

namespace standin {

long long setting(const char* name, long long otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::strtoll(value, nullptr, 10) : otherwise;
}

unsigned long long nanoseconds() {
  static const long long step = setting("STANDIN_TIMER_STEP", 1);
  // A fine timer must look fine even if this process is descheduled between two reads.
  static unsigned long long ticks = 1;
  if (step == 1) return ticks += 32;
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count() / step * step;
}

Gpu& gpu() {
  static Gpu instance;
  return instance;
}

Gpu::Gpu() : queue(static_cast<unsigned>(setting("STANDIN_SEED", 1)), nanoseconds) {
  if (const char* wanted = std::getenv("STANDIN_FAULT")) {
    faulty_kernel.assign(wanted, std::strcspn(wanted, ":"));
    launches_until_fault = std::stoll(wanted + faulty_kernel.size() + 1);
  }
}

Gpu::~Gpu() {
  if (const char* path = std::getenv("STANDIN_LOG")) {
    std::ofstream log(path);
    calls.insert({{"calls", call_count},
                  {"leaks", leaks()},
                  {"waits", wait_count},
                  {"races", queue.race_count},
                  {"lost_order", queue.has_lost_order}});
    for (const auto& [name, count] : calls) log << name << ' ' << count << '\n';
  }
  // Nothing can be given back without the context. The log has counted what is left; the host's own leaks still show.
  if (__lsan_ignore_object != nullptr && calls.contains("failed_cuCtxPushCurrent")) {
    for (const void* handle : handles) __lsan_ignore_object(handle);
    for (const auto& [start, bytes] : allocations) __lsan_ignore_object(start);
  }
  // The last work to run may have raced with no call left to report it.
  if (queue.race_count > 0) std::_Exit(1);
}

bool Gpu::is_allocated(const void* address, std::size_t bytes) const {
  auto found = allocations.upper_bound(static_cast<const char*>(address));
  if (found == allocations.begin()) return false;
  --found;
  return static_cast<const char*>(address) + bytes <= found->first + found->second;
}

TaskRef Gpu::submit(std::vector<TaskRef> after, std::function<void()> work, const TaskRef& left_out) {
  if (!work) return queue.add(std::move(after), {}, left_out);
  return queue.add(
      std::move(after),
      [this, work = std::move(work)] {
        if (fault == CUDA_SUCCESS) work();
      },
      left_out);
}

CUresult Gpu::enqueue(CUstream stream, std::function<void()> work) {
  if (!handles.contains(stream)) return CUDA_ERROR_INVALID_HANDLE;  // The default stream too.
  if (stream->is_capturing) {
    stream->captured.push_back(std::move(work));
  } else {
    stream->last = submit({stream->last}, std::move(work));
  }
  return CUDA_SUCCESS;
}

std::function<void()> Gpu::launch(CUfunction function, unsigned blocks, unsigned threads, unsigned shared_bytes,
                                  void** arguments) {
  std::vector<std::uint64_t> argument((function->entry->argument_bytes + 7) / 8);
  std::memcpy(argument.data(), arguments[0], function->entry->argument_bytes);
  return [this, function, blocks, threads, shared_bytes, argument] {
    const bool is_doomed = function->name.find(faulty_kernel) != std::string::npos && --launches_until_fault == 0;
    const auto is_valid = [&](const void* address, std::size_t bytes, bool is_write) {
      if (is_doomed || !is_allocated(address, bytes)) return false;
      queue.races.note(address, bytes, is_write);
      return true;
    };
    if (!run_grid({function->entry, argument.data(), blocks, threads, shared_bytes, is_valid, nanoseconds}))
      fault = CUDA_ERROR_ILLEGAL_ADDRESS;
  };
}

}  // namespace standin
