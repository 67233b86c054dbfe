// Times kernels as they run. A kernel stamps its own start and end, which costs less than events around it and
// measures the kernel alone. Where the device's timer is too coarse for that, events do it.
#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "platform/cuda/device/device.hpp"
#include "runtime/run/backend.hpp"

namespace pipeline_runtime::cuda {

/// The two events around some work on a stream.
struct Interval {
  explicit Interval(const Device& device) : start(device.new_event(true)), end(device.new_event(true)) {}

  Owned<CUevent> start;
  Owned<CUevent> end;
};

/// A timer is one kernel in one slot.
class Timing {
 public:
  Timing(const Device& device, CUfunction probe, CUstream stream, std::size_t timers);

  /// The words of skeleton.cuh's Timer.
  [[nodiscard]] std::array<CUdeviceptr, 2> argument(std::size_t timer) const;
  /// Null if the kernel times itself.
  [[nodiscard]] const Interval* events(std::size_t timer) const {
    const std::optional<Interval>& interval = intervals_[timer];
    return interval ? &*interval : nullptr;
  }
  /// For work that cannot time itself.
  void use_events(std::size_t timer) { intervals_[timer].emplace(device_); }

  /// Readies the timer for its next launch.
  StepTime take(std::size_t timer, bool needs_start);
  [[nodiscard]] StepTime time_of(const Interval& interval, bool needs_start) const;
  /// Whether the kernel began and never ended.
  [[nodiscard]] bool is_stuck(std::size_t timer) const;

 private:
  [[nodiscard]] std::uint64_t* stamps(std::size_t timer) const {
    return reinterpret_cast<std::uint64_t*>(stamps_.data()) + 2 * timer;
  }

  const Device& device_;
  PinnedMemory stamps_;
  mutable std::mutex stamps_mutex_;  ///< A thread whose call has failed looks at them while another takes them.
  Owned<CUdeviceptr> ended_blocks_;
  Interval epoch_;
  std::uint64_t epoch_nanoseconds_ = 0;  ///< The device's timer when `epoch_` started.
  std::vector<std::optional<Interval>> intervals_;
};

}  // namespace pipeline_runtime::cuda
