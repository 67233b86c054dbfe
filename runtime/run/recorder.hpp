#pragma once

#include <cstdint>

#include "runtime/plan/plan.hpp"
#include "runtime/run/backend.hpp"
#include "runtime/support/statistics.hpp"

namespace pipeline_runtime {

/// Gathers the times of a run's frames. It allocates only when it is made and when it reports.
class Recorder {
 public:
  explicit Recorder(const Plan& plan);

  [[nodiscard]] bool is_tracing() const { return frames_ < traced_frames_; }
  void add(Clock::time_point submitted, const FrameTimes& times);
  /// When an enqueued frame's results are read is up to its stream, so it has no latency.
  void add_enqueued(Clock::time_point submitted, const FrameTimes& times);
  void add_untimed(Clock::time_point submitted);
  void add_full_list(std::size_t output) { ++full_frames_[output]; }
  /// All but what the back end and the profile know.
  [[nodiscard]] Report report() const;

 private:
  void add_steps(const FrameTimes& times);
  void count(Clock::time_point submitted, Clock::time_point readable);

  const Plan& plan_;
  Statistics latency_;
  std::vector<Statistics> steps_;
  std::vector<std::uint64_t> full_frames_;  ///< By output.
  std::size_t traced_frames_;
  std::vector<Span> timeline_;
  std::uint64_t frames_ = 0;
  std::uint64_t late_ = 0;
  Clock::time_point first_submitted_;
  Clock::time_point last_readable_;
};

}  // namespace pipeline_runtime
