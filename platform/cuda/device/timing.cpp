#include "platform/cuda/device/timing.hpp"

#include <algorithm>

namespace pipeline_runtime::cuda {
namespace {

/// Events resolve about half a microsecond.
constexpr std::uint64_t kCoarsestUsefulStepNs = 500;
constexpr std::size_t kTimerBytes = 2 * sizeof(std::uint64_t);

}  // namespace

Timing::Timing(const Device& device, CUfunction probe, CUstream stream, std::size_t timers)
    : device_(device),
      stamps_(device.allocate_pinned((timers + 2) * kTimerBytes)),
      ended_blocks_(device.allocate((timers + 1) * sizeof(std::uint32_t))),
      epoch_(device),
      intervals_(timers) {
  device.cuMemsetD32Async(ended_blocks_.get(), 0U, timers + 1, stream);
  CUdeviceptr results = stamps_.device + timers * kTimerBytes;
  void* argument = &results;
  for (int run = 0; run < 2; ++run) {  // The first run also loads the code.
    device.cuEventRecord(epoch_.start.get(), stream);
    device.cuLaunchKernel(probe, 1U, 1U, 1U, 1U, 1U, 1U, 0U, stream, &argument, nullptr);
    device.cuEventRecord(epoch_.end.get(), stream);
  }
  device.await(epoch_.end.get());

  // The middle of the probe is taken for the middle of the events, which puts kernels and copies on one timeline.
  const std::uint64_t* probed = stamps(timers);
  const double half_ns = device.microseconds_between(epoch_.start.get(), epoch_.end.get()) * 500;
  epoch_nanoseconds_ = probed[0] + (probed[1] - probed[0]) / 2 - static_cast<std::uint64_t>(half_ns);
  if (probed[2] > kCoarsestUsefulStepNs) {
    for (std::size_t timer = 0; timer < timers; ++timer) use_events(timer);
  }
}

std::array<CUdeviceptr, 2> Timing::argument(std::size_t timer) const {
  if (intervals_[timer]) return {};
  return {stamps_.device + timer * kTimerBytes, ended_blocks_.get() + timer * sizeof(std::uint32_t)};
}

StepTime Timing::take(std::size_t timer, bool needs_start) {
  if (const Interval* interval = events(timer)) return time_of(*interval, needs_start);
  const std::lock_guard lock(stamps_mutex_);
  const std::uint64_t start = std::exchange(stamps(timer)[0], 0);
  const std::uint64_t end = std::exchange(stamps(timer)[1], 0);
  return {static_cast<double>(start - epoch_nanoseconds_) / 1e3,
          static_cast<double>(std::max(end, start) - start) / 1e3};
}

StepTime Timing::time_of(const Interval& interval, bool needs_start) const {
  return {needs_start ? device_.microseconds_between(epoch_.start.get(), interval.start.get()) : 0,
          device_.microseconds_between(interval.start.get(), interval.end.get())};
}

bool Timing::is_stuck(std::size_t timer) const {
  const std::lock_guard lock(stamps_mutex_);
  return stamps(timer)[0] != 0 && stamps(timer)[1] == 0;
}

}  // namespace pipeline_runtime::cuda
