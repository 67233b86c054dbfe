#include "tests/library/host.hpp"

#include <future>
#include <thread>

#include "platform/cuda/device/device.hpp"

namespace pipeline_runtime {
namespace {

CUdeviceptr address_of(const void* data) { return reinterpret_cast<CUdeviceptr>(data); }

/// A driver function that the product does not use.
template <class Pointer>
Pointer find(const char* name) {
  const auto get =
      reinterpret_cast<decltype(&cuGetProcAddress)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2"));
  void* address = nullptr;
  get(name, &address, 12020, CU_GET_PROC_ADDRESS_DEFAULT, nullptr);
  return reinterpret_cast<Pointer>(address);
}

}  // namespace

struct Host::Gpu : cuda::Device {
  decltype(&cuMemcpyDtoDAsync) copy = find<decltype(copy)>("cuMemcpyDtoDAsync");
  decltype(&cuStreamWaitValue32) wait_for_value = find<decltype(wait_for_value)>("cuStreamWaitValue32");
  decltype(&cuCtxGetCurrent) current = find<decltype(current)>("cuCtxGetCurrent");
  std::vector<cuda::Owned<CUdeviceptr>> buffers;
  std::vector<cuda::Owned<CUstream>> streams;
  cuda::PinnedMemory gate;
  unsigned holds = 0;
  std::promise<void> ended;
  std::thread watchdog;
};

Host::Host() : gpu_(is_on_gpu() ? std::make_unique<Gpu>() : nullptr) {
  if (!gpu_) return;
  const Gpu::Use use(*gpu_);
  gpu_->gate = gpu_->allocate_pinned(sizeof(unsigned));
  gpu_->streams.push_back(gpu_->new_stream());
}

Host::~Host() {
  if (!gpu_) return;
  gpu_->ended.set_value();
  if (gpu_->watchdog.joinable()) gpu_->watchdog.join();
  gpu_->cuCtxPushCurrent.unchecked(gpu_->context);
  gpu_->buffers.clear();
  gpu_->streams.clear();
  gpu_->gate = {};
  gpu_->cuCtxPopCurrent.unchecked(nullptr);
}

std::uint8_t* Host::allocate(const std::vector<std::uint8_t>& contents) {
  if (!gpu_) return buffers_.emplace_back(contents).data();
  const Gpu::Use use(*gpu_);
  const CUdeviceptr address = gpu_->buffers.emplace_back(gpu_->allocate(contents.size())).get();
  gpu_->cuMemcpyHtoDAsync(address, contents.data(), contents.size(), gpu_->streams[0].get());
  gpu_->cuStreamSynchronize(gpu_->streams[0].get());
  return static_cast<std::uint8_t*>(cuda::as_pointer(address));
}

void Host::free_all() {
  const Gpu::Use use(*gpu_);
  gpu_->buffers.clear();
}

Stream Host::new_stream() {
  if (!gpu_) return nullptr;
  const Gpu::Use use(*gpu_);
  return gpu_->streams.emplace_back(gpu_->new_stream()).get();
}

void Host::copy(void* to, const void* from, std::size_t bytes, Stream stream) {
  if (!gpu_) return static_cast<void>(std::memcpy(to, from, bytes));
  const Gpu::Use use(*gpu_);
  gpu_->check(gpu_->copy(address_of(to), address_of(from), bytes, stream), "cuMemcpyDtoDAsync");
}

void Host::fill(void* word, unsigned value, Stream stream) {
  if (!gpu_) return static_cast<void>(std::memcpy(word, &value, sizeof value));
  const Gpu::Use use(*gpu_);
  gpu_->cuMemsetD32Async(address_of(word), value, std::size_t{1}, stream);
}

std::vector<std::uint8_t> Host::read(const void* data, std::size_t bytes, Stream stream) {
  const auto* first = static_cast<const std::uint8_t*>(data);
  if (!gpu_) return {first, first + bytes};
  std::vector<std::uint8_t> contents(bytes);
  const Gpu::Use use(*gpu_);
  gpu_->cuMemcpyDtoHAsync(contents.data(), address_of(data), bytes, stream);
  gpu_->cuStreamSynchronize(stream);
  return contents;
}

void Host::hold_up(Stream stream) {
  if (!gpu_) return;
  if (gpu_->holds == 0) {
    gpu_->watchdog = std::thread([this, ended = gpu_->ended.get_future()] {
      if (ended.wait_for(std::chrono::minutes(2)) == std::future_status::ready) return;
      ADD_FAILURE() << "the host waited for a stream that was held up";
      for (int hold = 0; hold < 1000; ++hold) let_through();
    });
  }
  const Gpu::Use use(*gpu_);
  gpu_->check(gpu_->wait_for_value(stream, gpu_->gate.device, ++gpu_->holds, CU_STREAM_WAIT_VALUE_GEQ),
              "cuStreamWaitValue32");
}

void Host::let_through() {
  if (gpu_) __atomic_fetch_add(reinterpret_cast<unsigned*>(gpu_->gate.data()), 1, __ATOMIC_SEQ_CST);
}

std::size_t Host::free_device_bytes() const {
  if (!gpu_) return 0;
  const Gpu::Use use(*gpu_);
  std::size_t free = 0;
  std::size_t total = 0;
  gpu_->cuMemGetInfo(&free, &total);
  return free;
}

bool Host::is_thread_untouched() const {
  CUcontext context = nullptr;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  gpu_->check(gpu_->current(&context), "cuCtxGetCurrent");
  gpu_->cuThreadExchangeStreamCaptureMode(&mode);
  return context == nullptr && mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

}  // namespace pipeline_runtime
