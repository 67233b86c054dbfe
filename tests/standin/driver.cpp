// A stand-in for libcuda.so.1, which the tests put on the library path. It reports an Orin, runs kernels that
// nvrtc.cpp compiled for the host, and is stricter than the real driver. See gpu.hpp for how to steer it.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <list>
#include <utility>

#include "tests/standin/gpu.hpp"

struct CUmod_st {
  int file = -1;
  void* library = nullptr;
  std::list<CUfunc_st> functions;
};

struct CUgraphNode_st {
  std::size_t index = 0;
  std::vector<std::size_t> after;
  std::function<void()> work;
  CUevent event = nullptr;
};

struct CUgraph_st {
  std::list<CUgraphNode_st> nodes;
};

struct CUgraphExec_st {
  std::vector<CUgraphNode_st> nodes;
};

namespace standin {
namespace {

constexpr unsigned char kPoison = 0xA5;
constexpr int kGreatestPriority = -5;
thread_local int pushed_contexts = 0;
thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
thread_local bool is_inside = false;

char* pointer(CUdeviceptr address) { return reinterpret_cast<char*>(address); }  // NOLINT(performance-no-int-to-ptr)

template <class T, class Value>
CUresult give(T* result, Value value) {
  *result = static_cast<T>(value);
  return CUDA_SUCCESS;
}

void* allocate(std::size_t bytes) {
  void* memory = std::aligned_alloc(256, (bytes + 255) / 256 * 256);
  std::memset(memory, kPoison, bytes);
  gpu().allocations[static_cast<char*>(memory)] = bytes;
  return memory;
}

CUresult forget(void* memory) {
  gpu().queue.finish_all();
  return gpu().allocations.erase(static_cast<char*>(memory)) == 0 ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

CUresult release(void* memory) {
  const CUresult result = forget(memory);
  if (result == CUDA_SUCCESS) std::free(memory);
  return result;
}

CUresult copy(CUstream stream, const char* device, std::size_t bytes, std::function<void()> work) {
  return gpu().is_allocated(device, bytes) ? gpu().enqueue(stream, std::move(work)) : CUDA_ERROR_INVALID_VALUE;
}

void move_bytes(void* to, const void* from, std::size_t bytes) {
  gpu().queue.races.note(from, bytes, false);
  gpu().queue.races.note(to, bytes, true);
  std::memcpy(to, from, bytes);
}

CUresult wait_for(const TaskRef& task) {
  gpu().queue.finish(task);
  return gpu().status();
}

CUresult add_node(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, std::size_t count,
                  std::function<void()> work, CUevent event = nullptr) {
  *node = &graph->nodes.emplace_back(CUgraphNode_st{graph->nodes.size(), {}, std::move(work), event});
  for (std::size_t i = 0; i < count; ++i) (*node)->after.push_back(after[i]->index);
  return CUDA_SUCCESS;
}

std::function<void()> fill(CUdeviceptr start, unsigned value, std::size_t words) {
  return [=] {
    gpu().queue.races.note(pointer(start), words * sizeof value, true);
    std::fill_n(reinterpret_cast<unsigned*>(pointer(start)), words, value);
  };
}

/// For the length of a call.
struct Inside {
  Inside() { is_inside = true; }
  Inside(const Inside&) = delete;
  Inside& operator=(const Inside&) = delete;
  ~Inside() { is_inside = false; }

  std::lock_guard<std::mutex> lock{gpu().mutex};
};

/// Calls that clean up are never made to fail.
enum class Needs : std::uint8_t { nothing, nothing_to_clean_up, context, context_to_release };

/// Counts a call, and fails it if it should.
template <class Function>
struct Checked;

template <class... Arguments>
struct Checked<CUresult (*)(Arguments...)> {
  template <Needs kNeeds, class Body>
  static std::pair<const std::string, void*> entry(const char* name, Body /*stateless*/) {
    static const char* own_name = name;
    CUresult (*call)(Arguments...) = [](Arguments... arguments) -> CUresult {
      const Inside inside;
      if (kNeeds >= Needs::context && pushed_contexts == 0) return CUDA_ERROR_INVALID_CONTEXT;
      ++gpu().calls[own_name];
      if (kNeeds == Needs::context && gpu().status() != CUDA_SUCCESS) return gpu().status();
      if ((kNeeds == Needs::nothing || kNeeds == Needs::context) && ++gpu().call_count == gpu().failing_call) {
        ++gpu().calls[std::string("failed_") + own_name];
        return CUDA_ERROR_UNKNOWN;
      }
      return Body{}(arguments...);
    };
    return {name, reinterpret_cast<void*>(call)};
  }
};

#define OFFER(needs, function, ...) Checked<decltype(&(function))>::entry<Needs::needs>(#function, __VA_ARGS__)

using Functions = std::map<std::string, void*>;

Functions device_functions() {
  return {
      OFFER(nothing, cuInit, [](unsigned) { return CUDA_SUCCESS; }),
      OFFER(nothing, cuDriverGetVersion, [](int* version) { return give(version, 13000); }),
      OFFER(nothing_to_clean_up, cuGetErrorName,
            [](CUresult error, const char** name) {
              return give(name, error == CUDA_ERROR_ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS"
                                : error == CUDA_ERROR_UNKNOWN       ? "CUDA_ERROR_UNKNOWN"
                                                                    : nullptr);
            }),
      OFFER(nothing_to_clean_up, cuGetErrorString,
            [](CUresult, const char** text) { return give(text, "from the stand-in driver"); }),
      OFFER(nothing, cuDeviceGet, [](CUdevice* device, int) { return give(device, 0); }),
      OFFER(nothing, cuDeviceGetName,
            [](char* name, int size, CUdevice) {
              std::snprintf(name, size, "Stand-in");
              return CUDA_SUCCESS;
            }),
      OFFER(nothing, cuDeviceGetAttribute,
            [](int* value, CUdevice_attribute which, CUdevice) {
              const std::map<CUdevice_attribute, int> known = {
                  {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, static_cast<int>(setting("STANDIN_ARCH", 87) / 10)},
                  {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, static_cast<int>(setting("STANDIN_ARCH", 87) % 10)},
                  {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, static_cast<int>(setting("STANDIN_SMS", 8))},
                  {CU_DEVICE_ATTRIBUTE_INTEGRATED, setting("STANDIN_INTEGRATED", 0) > 0},
                  {CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, setting("STANDIN_INTEGRATED", 0) > 1}};
              return known.contains(which) ? give(value, known.at(which)) : CUDA_ERROR_INVALID_VALUE;
            }),
      OFFER(nothing, cuDevicePrimaryCtxRetain,
            [](CUcontext* context, CUdevice) {
              ++gpu().context_users;
              return give(context, reinterpret_cast<CUcontext>(&gpu()));
            }),
      OFFER(nothing_to_clean_up, cuDevicePrimaryCtxRelease,
            [](CUdevice) { return --gpu().context_users < 0 ? CUDA_ERROR_INVALID_CONTEXT : CUDA_SUCCESS; }),
      OFFER(nothing, cuCtxPushCurrent, [](CUcontext) { return give(&pushed_contexts, pushed_contexts + 1); }),
      OFFER(nothing_to_clean_up, cuCtxGetCurrent,
            [](CUcontext* context) {
              return give(context, pushed_contexts > 0 ? reinterpret_cast<CUcontext>(&gpu()) : nullptr);
            }),
      OFFER(nothing_to_clean_up, cuThreadExchangeStreamCaptureMode,
            [](CUstreamCaptureMode* mode) { return give(mode, std::exchange(capture_mode, *mode)); }),
      OFFER(context_to_release, cuCtxPopCurrent,
            [](CUcontext*) { return give(&pushed_contexts, pushed_contexts - 1); }),
  };
}

Functions memory_functions() {
  return {
      OFFER(context, cuMemGetInfo,
            [](size_t* free, size_t* total) {
              *free = *total = setting("STANDIN_MEMORY", 8LL << 30);
              for (const auto& [start, bytes] : gpu().allocations) *free -= std::min(*free, bytes);
              return CUDA_SUCCESS;
            }),
      OFFER(context, cuMemAlloc,
            [](CUdeviceptr* address, size_t bytes) {
              return give(address, reinterpret_cast<CUdeviceptr>(allocate(bytes)));
            }),
      OFFER(context, cuMemHostAlloc,
            [](void** address, size_t bytes, unsigned) { return give(address, allocate(bytes)); }),
      OFFER(context_to_release, cuMemFree, [](CUdeviceptr address) { return release(pointer(address)); }),
      OFFER(context_to_release, cuMemFreeHost, [](void* address) { return release(address); }),
      OFFER(context, cuMemHostGetDevicePointer,
            [](CUdeviceptr* address, void* host, unsigned) {
              return give(address, reinterpret_cast<CUdeviceptr>(host));
            }),
      OFFER(context, cuMemHostRegister,
            [](void* address, size_t bytes, unsigned) {
              const char* start = static_cast<char*>(address);
              const auto next = gpu().allocations.lower_bound(start);
              if (gpu().is_allocated(start, 1) || (next != gpu().allocations.end() && next->first < start + bytes))
                return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
              return give(&gpu().allocations[start], bytes);
            }),
      OFFER(context_to_release, cuMemHostUnregister, [](void* address) { return forget(address); }),
      OFFER(context, cuPointerGetAttribute,
            [](void* value, CUpointer_attribute which, CUdeviceptr address) {
              if (which == CU_POINTER_ATTRIBUTE_IS_MANAGED && gpu().is_allocated(pointer(address), 1))
                return give(static_cast<unsigned*>(value), setting("STANDIN_MANAGED", 0) > 0 ? 1U : 0U);
              const bool is_known =
                  which == CU_POINTER_ATTRIBUTE_DEVICE_POINTER && gpu().is_allocated(pointer(address), 1);
              return is_known ? give(static_cast<CUdeviceptr*>(value), address) : CUDA_ERROR_INVALID_VALUE;
            }),
      OFFER(context, cuMemcpyHtoDAsync,
            [](CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
              return copy(stream, pointer(to), bytes, [=] { move_bytes(pointer(to), from, bytes); });
            }),
      OFFER(context, cuMemcpyDtoHAsync,
            [](void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
              return copy(stream, pointer(from), bytes, [=] { move_bytes(to, pointer(from), bytes); });
            }),
      OFFER(context, cuMemcpyDtoDAsync,
            [](CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
              return copy(stream, pointer(to), bytes, [=] { move_bytes(pointer(to), pointer(from), bytes); });
            }),
      OFFER(context, cuMemcpy2DAsync,
            [](const CUDA_MEMCPY2D* given, CUstream stream) {
              return copy(stream, pointer(given->dstDevice),
                          (given->Height - 1) * given->dstPitch + given->WidthInBytes, [rows = *given] {
                            for (std::size_t y = 0; y < rows.Height; ++y) {
                              move_bytes(pointer(rows.dstDevice) + y * rows.dstPitch,
                                         static_cast<const char*>(rows.srcHost) + y * rows.srcPitch, rows.WidthInBytes);
                            }
                          });
            }),
      OFFER(context, cuMemsetD32Async,
            [](CUdeviceptr start, unsigned value, size_t words, CUstream stream) {
              return copy(stream, pointer(start), 4 * words, fill(start, value, words));
            }),
  };
}

Functions stream_functions() {
  return {
      OFFER(context, cuStreamCreate,
            [](CUstream* stream, unsigned flags) {
              return flags == CU_STREAM_NON_BLOCKING ? give(stream, gpu().adopt(new CUstream_st))
                                                     : CUDA_ERROR_INVALID_VALUE;
            }),
      OFFER(context_to_release, cuStreamDestroy, [](CUstream stream) { return gpu().destroy(stream); }),
      OFFER(context_to_release, cuStreamSynchronize,
            [](CUstream stream) {
              stream->is_spoilt = stream->is_capturing;
              return stream->is_capturing ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : wait_for(stream->last);
            }),
      OFFER(context, cuCtxGetStreamPriorityRange,
            [](int*, int* greatest) { return give(greatest, kGreatestPriority); }),
      OFFER(context, cuStreamCreateWithPriority,
            [](CUstream* stream, unsigned flags, int priority) {
              if (priority == kGreatestPriority) ++gpu().calls["urgent_streams"];
              return flags == CU_STREAM_NON_BLOCKING ? give(stream, gpu().adopt(new CUstream_st))
                                                     : CUDA_ERROR_INVALID_VALUE;
            }),
      OFFER(context, cuStreamWaitEvent,
            [](CUstream stream, CUevent event, unsigned) {
              return give(&stream->last, gpu().skips_next_wait() ? gpu().queue.add({stream->last}, {}, event->recorded)
                                                                 : gpu().queue.add({stream->last, event->recorded}));
            }),
      OFFER(context, cuStreamWaitValue32,
            [](CUstream stream, CUdeviceptr address, cuuint32_t least, unsigned) {
              stream->last = gpu().queue.add({stream->last});
              stream->last->is_open = [=] {
                return __atomic_load_n(reinterpret_cast<cuuint32_t*>(pointer(address)), __ATOMIC_ACQUIRE) >= least;
              };
              return CUDA_SUCCESS;
            }),
      OFFER(context, cuEventCreate,
            [](CUevent* event, unsigned flags) {
              return give(event, gpu().adopt(new CUevent_st{(flags & CU_EVENT_DISABLE_TIMING) == 0}));
            }),
      OFFER(context_to_release, cuEventDestroy, [](CUevent event) { return gpu().destroy(event); }),
      OFFER(context, cuEventRecord,
            [](CUevent event, CUstream stream) {
              return give(&event->recorded, stream->last = gpu().queue.add({stream->last}));
            }),
      OFFER(context, cuEventSynchronize, [](CUevent event) { return wait_for(event->recorded); }),
      OFFER(context, cuEventQuery,
            [](CUevent event) {
              // As if another thread were capturing a graph.
              if (capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED) return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
              return gpu().queue.poll(event->recorded) ? gpu().status() : CUDA_ERROR_NOT_READY;
            }),
      OFFER(context, cuEventElapsedTime,
            [](float* milliseconds, CUevent start, CUevent end) {
              if (!start->is_timed || !end->is_timed || !start->recorded || !end->recorded)
                return CUDA_ERROR_INVALID_HANDLE;
              if (!start->recorded->is_done || !end->recorded->is_done) return CUDA_ERROR_NOT_READY;
              return give(milliseconds, static_cast<double>(end->recorded->ended_at - start->recorded->ended_at) / 1e6);
            }),
  };
}

Functions kernel_functions() {
  return {
      OFFER(context, cuModuleLoadData,
            [](CUmodule* module, const void* image) {
              CubinHeader header;
              std::memcpy(&header, image, sizeof header);
              if (header.magic != CubinHeader().magic) return CUDA_ERROR_INVALID_IMAGE;
              const int file = memfd_create("kernel", MFD_CLOEXEC);
              if (write(file, static_cast<const char*>(image) + sizeof header, header.bytes) < 0)
                return CUDA_ERROR_OUT_OF_MEMORY;
              void* library = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW | RTLD_LOCAL);
              return library != nullptr ? give(module, gpu().adopt(new CUmod_st{file, library}))
                                        : CUDA_ERROR_INVALID_IMAGE;
            }),
      OFFER(context_to_release, cuModuleUnload,
            [](CUmodule module) {
              gpu().queue.finish_all();
              dlclose(module->library);
              close(module->file);
              return gpu().destroy(module);
            }),
      OFFER(context, cuModuleGetFunction,
            [](CUfunction* function, CUmodule module, const char* name) {
              const auto* entry = static_cast<const Entry*>(dlsym(module->library, name));
              return entry != nullptr ? give(function, &module->functions.emplace_back(CUfunc_st{name, entry}))
                                      : CUDA_ERROR_NOT_FOUND;
            }),
      OFFER(context, cuFuncSetAttribute,
            [](CUfunction, CUfunction_attribute, int bytes) {
              constexpr int kMostOnTuring = 64 << 10;
              return bytes <= kMostOnTuring ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
            }),
      OFFER(context, cuOccupancyMaxActiveBlocksPerMultiprocessor,
            [](int* blocks, CUfunction, int, size_t) { return give(blocks, 1); }),
      OFFER(context, cuLaunchKernel,
            [](CUfunction function, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned,
               unsigned shared_bytes, CUstream stream, void** arguments, void**) {
              return gpu().enqueue(stream, gpu().launch(function, blocks, threads, shared_bytes, arguments));
            }),
  };
}

Functions graph_functions() {
  return {
      OFFER(context, cuGraphCreate, [](CUgraph* graph, unsigned) { return give(graph, gpu().adopt(new CUgraph_st)); }),
      OFFER(context_to_release, cuGraphDestroy, [](CUgraph graph) { return gpu().destroy(graph); }),
      OFFER(context_to_release, cuGraphExecDestroy, [](CUgraphExec graph) { return gpu().destroy(graph); }),
      OFFER(context, cuGraphAddKernelNode,
            [](CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
               const CUDA_KERNEL_NODE_PARAMS* call) {
              return add_node(
                  node, graph, after, count,
                  gpu().launch(call->func, call->gridDimX, call->blockDimX, call->sharedMemBytes, call->kernelParams));
            }),
      OFFER(context, cuGraphAddMemsetNode,
            [](CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
               const CUDA_MEMSET_NODE_PARAMS* set,
               CUcontext) { return add_node(node, graph, after, count, fill(set->dst, set->value, set->width)); }),
      OFFER(context, cuGraphAddEventRecordNode,
            [](CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count, CUevent event) {
              return add_node(node, graph, after, count, {}, event);
            }),
      OFFER(context, cuStreamBeginCapture,
            [](CUstream stream, CUstreamCaptureMode) { return give(&stream->is_capturing, true); }),
      OFFER(context_to_release, cuStreamEndCapture,
            [](CUstream stream, CUgraph* graph) {
              stream->is_capturing = false;
              std::vector<std::function<void()>> captured = std::exchange(stream->captured, {});
              if (std::exchange(stream->is_spoilt, false)) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
              *graph = gpu().adopt(new CUgraph_st);
              for (std::function<void()>& work : captured) (*graph)->nodes.push_back({.work = std::move(work)});
              return CUDA_SUCCESS;
            }),
      // Only of a graph that one stream has captured.
      OFFER(context, cuGraphAddChildGraphNode,
            [](CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count, CUgraph child) {
              return add_node(node, graph, after, count, [nodes = child->nodes] {
                for (const CUgraphNode_st& one : nodes) one.work();
              });
            }),
      OFFER(context, cuGraphKernelNodeSetAttribute,
            [](CUgraphNode, CUkernelNodeAttrID which, const CUkernelNodeAttrValue* value) {
              if (which == CU_KERNEL_NODE_ATTRIBUTE_PRIORITY && value->priority == kGreatestPriority)
                ++gpu().calls["urgent_nodes"];
              return CUDA_SUCCESS;
            }),
      OFFER(context, cuGraphInstantiateWithFlags,
            [](CUgraphExec* executable, CUgraph graph, unsigned long long) {
              return give(executable, gpu().adopt(new CUgraphExec_st{{graph->nodes.begin(), graph->nodes.end()}}));
            }),
      OFFER(context, cuGraphExecKernelNodeSetParams,
            [](CUgraphExec graph, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* call) {
              return give(&graph->nodes[node->index].work, gpu().launch(call->func, call->gridDimX, call->blockDimX,
                                                                        call->sharedMemBytes, call->kernelParams));
            }),
      OFFER(context, cuGraphLaunch,
            [](CUgraphExec graph, CUstream stream) {
              std::vector<TaskRef> tasks;
              for (const CUgraphNode_st& node : graph->nodes) {
                std::vector<TaskRef> after = {stream->last};
                TaskRef left_out;
                for (const std::size_t earlier : node.after)
                  (gpu().skips_next_wait() ? left_out : after.emplace_back()) = tasks[earlier];
                tasks.push_back(gpu().submit(after, node.work, left_out));
                if (node.event != nullptr) node.event->recorded = tasks.back();
              }
              return give(&stream->last, gpu().queue.add(tasks));
            }),
  };
}

}  // namespace
}  // namespace standin

/// Makes the call that is this many from now fail, and says whether the last that was asked for has. 0 is none.
extern "C" bool standin_fail_call(long long calls) {
  standin::Gpu& gpu = standin::gpu();
  const std::lock_guard lock(gpu.mutex);
  return std::exchange(gpu.failing_call, calls == 0 ? 0 : gpu.call_count + calls) <= gpu.call_count;
}

extern "C" std::size_t standin_handles() { return standin::gpu().leaks(); }

/// Lets a test that counts the product's allocations leave out this driver's.
extern "C" bool standin_is_inside() { return standin::is_inside; }

extern "C" CUresult cuGetProcAddress(const char* symbol, void** pfn, int /*cudaVersion*/, cuuint64_t /*flags*/,
                                     CUdriverProcAddressQueryResult* /*symbolStatus*/) {
  using namespace standin;
  for (const auto& group : {device_functions, memory_functions, stream_functions, kernel_functions, graph_functions}) {
    if (const Functions functions = group(); functions.contains(symbol)) return give(pfn, functions.at(symbol));
  }
  return CUDA_ERROR_NOT_FOUND;
}
