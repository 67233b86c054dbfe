#include "platform/cuda/device/step.hpp"

#include "platform/cuda/errors.hpp"

namespace pipeline_runtime::cuda {

/// Frameworks choose their kernels and allocate in the first calls.
constexpr int kCallsBeforeCapture = 2;

Step::Step(const Device& device, const ExternalCall& call, const Program& program)
    : device_(device),
      call_(call),
      waited_for_(device.new_event(false)),
      runner_(call, program, call.stage->cuda ? Memory::device : Memory::pageable) {
  if (call.stage->cuda) return;
  for (const auto& tensors : {call.reads, call.writes}) {
    for (const TensorId id : tensors)
      on_host_[id] = device.allocate_pinned(program.tensors[id].layout().payload_bytes());
  }
}

std::string Step::capture(Locate locate) {
  fixed_ = std::move(locate);
  capturing_ = device_.new_stream();
  try {
    for (int turn = 0; turn < kCallsBeforeCapture; ++turn) run(fixed_, capturing_.get());
  } catch (...) {
    device_.cuStreamSynchronize.unchecked(capturing_.get());
    throw;
  }
  device_.cuStreamSynchronize(capturing_.get());
  try {
    record();
    return {};
  } catch (const Error& refusal) {
    return refusal.what();
  }
}

void Step::record() {
  device_.cuStreamBeginCapture(capturing_.get(), CU_STREAM_CAPTURE_MODE_RELAXED);
  CUgraph graph = nullptr;
  try {
    run(fixed_, capturing_.get());
  } catch (...) {
    if (device_.cuStreamEndCapture.unchecked(capturing_.get(), &graph) == CUDA_SUCCESS)
      device_.cuGraphDestroy.unchecked(graph);
    throw;
  }
  with_subject("stage '" + call_.setup.name + "'", [&] { device_.cuStreamEndCapture(capturing_.get(), &graph); });
  graph_ = {graph, device_.cuGraphDestroy.unchecked};
  ++captures_;
}

std::size_t Step::refresh() {
  if (runner_.is_outdated()) record();
  return captures_;
}

void Step::run(const Locate& locate, CUstream stream) {
  if (!call_.stage->cuda) return run_on_host(locate, stream);
  runner_.run([&](TensorId id) { return as_pointer(locate(id)); }, stream);
}

// The wait also covers the last frame's upload, which read the memory that the body now writes.
void Step::run_on_host(const Locate& locate, CUstream stream) {
  for (const TensorId id : call_.reads)
    device_.cuMemcpyDtoHAsync(on_host_.at(id).data(), locate(id), on_host_.at(id).bytes, stream);
  device_.cuEventRecord(waited_for_.get(), stream);
  device_.await(waited_for_.get());
  runner_.run([&](TensorId id) { return on_host_.at(id).data(); }, nullptr);
  for (const TensorId id : call_.writes)
    device_.cuMemcpyHtoDAsync(locate(id), on_host_.at(id).data(), on_host_.at(id).bytes, stream);
}

std::size_t Step::pinned_bytes() const {
  std::size_t bytes = 0;
  for (const auto& [id, memory] : on_host_) bytes += memory.bytes;
  return bytes;
}

}  // namespace pipeline_runtime::cuda
