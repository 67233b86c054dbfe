#pragma once

#include <functional>

#include "platform/cuda/device/device.hpp"
#include "runtime/run/step_runner.hpp"

namespace pipeline_runtime::cuda {

/// An external call in a pipeline on the GPU: as a captured graph, as a CUDA body that is called in each frame, or as a
/// CPU body between two copies. The device's context must be current for every call.
class Step {
 public:
  using Locate = std::function<CUdeviceptr(TensorId)>;

  Step(const Device& device, const ExternalCall& call, const Program& program);

  /// Warms a capturable body up, and captures it. It returns why that failed, and the body is then called as any other.
  /// `locate` must give the same addresses in every frame.
  std::string capture(Locate locate);
  [[nodiscard]] bool is_captured() const { return graph_.get() != nullptr; }
  /// Captures it again if a live parameter has changed, and returns how often it has been captured.
  std::size_t refresh();
  [[nodiscard]] CUgraph graph() const { return graph_.get(); }

  /// For a CPU body, this waits for the stream.
  void run(const Locate& locate, CUstream stream);
  void reset() {
    if (!is_captured()) runner_.reset();
  }
  [[nodiscard]] std::size_t pinned_bytes() const;

 private:
  void record();
  void run_on_host(const Locate& locate, CUstream stream);

  const Device& device_;
  const ExternalCall& call_;
  std::map<TensorId, PinnedMemory> on_host_;
  Owned<CUevent> waited_for_;
  // Its own, since a framework may hand the memory that a body has freed to later work on the same stream.
  Owned<CUstream> capturing_;
  StepRunner runner_;
  Locate fixed_;
  Owned<CUgraph> graph_;
  std::size_t captures_ = 0;
};

}  // namespace pipeline_runtime::cuda
