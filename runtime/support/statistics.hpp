#pragma once

#include <array>
#include <cstdint>

#include "pipeline_runtime/report.hpp"

namespace pipeline_runtime {

/// Latencies in constant memory: a count for each bin, where a bin is 1/128 of a power of two.
class Statistics {
 public:
  void add(double microseconds);
  [[nodiscard]] Summary summary() const;

 private:
  static constexpr int kBinsPerOctave = 128;
  static constexpr int kLowestOctave = -4;  // 1/16 us
  static constexpr int kOctaves = 30;       // Up to a minute.

  [[nodiscard]] double percentile(double share) const;

  std::array<std::uint64_t, std::size_t{kBinsPerOctave} * kOctaves> bins_{};
  std::uint64_t count_ = 0;
  double sum_ = 0;
  double min_ = 0;
  double max_ = 0;
};

}  // namespace pipeline_runtime
