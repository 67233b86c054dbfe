#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "runtime/support/statistics.hpp"

namespace pipeline_runtime::io {

using Clock = std::chrono::steady_clock;
/// When a frame was taken: since 1970, or since the start of its video.
using Time = std::chrono::nanoseconds;

inline Time unix_time_of(Clock::time_point time) {
  return std::chrono::system_clock::now().time_since_epoch() - (Clock::now() - time);
}

/// A frame of a source that has a pace of its own.
struct Arrival {
  std::uint64_t number = 0;  ///< Counting the frames that were lost before it.
  Clock::time_point time{};
};

/// How old frames are when their results are there, which counts their wait for room in the pipeline.
class Ages {
 public:
  explicit Ages(std::optional<double> deadline_ms) : deadline_ms_(deadline_ms) {}

  void add(Clock::duration age) {
    const double microseconds = std::chrono::duration<double, std::micro>(age).count();
    statistics_.add(microseconds);
    if (deadline_ms_ && microseconds > *deadline_ms_ * 1e3) ++late_;
  }

  [[nodiscard]] Summary summary() const { return statistics_.summary(); }
  [[nodiscard]] std::uint64_t late() const { return late_; }

 private:
  std::optional<double> deadline_ms_;
  Statistics statistics_;
  std::uint64_t late_ = 0;
};

}  // namespace pipeline_runtime::io
