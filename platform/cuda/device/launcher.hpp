// The two ways to run a frame's kernels in the order that the LaunchOrder gives.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "platform/cuda/device/modules.hpp"
#include "platform/cuda/device/step.hpp"
#include "platform/cuda/device/timing.hpp"
#include "runtime/plan/launch_order.hpp"

namespace pipeline_runtime::cuda {

/// One kernel in one slot.
struct Call {
  struct Clear {
    CUdeviceptr start = 0;
    std::size_t words = 0;
  };

  const LoadedKernel* kernel = nullptr;
  std::vector<Clear> clears;
  const Interval* events = nullptr;
  Step* step = nullptr;                 ///< In place of a kernel.
  Step::Locate locate;                  ///< Its tensors.
  std::vector<std::uint64_t> argument;  ///< skeleton.cuh's Arguments.
  bool has_changed = false;             ///< The version or the argument differs from the last launch's.
};

/// The calls of each slot.
using Calls = std::vector<std::vector<Call>>;

class Launcher {
 public:
  Launcher() = default;
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  virtual ~Launcher() = default;

  /// The kernels run after all that is on the main stream, and before all that follows there.
  virtual void launch(std::size_t slot, CUstream main) = 0;
};

/// Launches each kernel on its stream, with events between streams.
std::unique_ptr<Launcher> make_stream_launcher(const Device& device, const LaunchOrder& order, Calls& calls);
/// Replays one CUDA graph for each slot; or, around the steps that are not captured, several.
std::unique_ptr<Launcher> make_graph_launcher(const Device& device, const LaunchOrder& order, Calls& calls);

}  // namespace pipeline_runtime::cuda
