#include "runtime/support/statistics.hpp"

#include <algorithm>
#include <cmath>

namespace pipeline_runtime {

void Statistics::add(double microseconds) {
  const double bin = (std::log2(std::max(microseconds, 1e-9)) - kLowestOctave) * kBinsPerOctave;
  ++bins_[static_cast<std::size_t>(std::clamp(bin, 0.0, static_cast<double>(bins_.size() - 1)))];
  min_ = count_ == 0 ? microseconds : std::min(min_, microseconds);
  max_ = std::max(max_, microseconds);
  sum_ += microseconds;
  ++count_;
}

double Statistics::percentile(double share) const {
  const auto rank = static_cast<std::uint64_t>(std::ceil(share * static_cast<double>(count_)));
  if (rank == count_) return max_;
  std::size_t bin = 0;
  for (std::uint64_t seen = bins_[0]; seen < rank; seen += bins_[bin]) ++bin;
  return std::clamp(std::exp2((static_cast<double>(bin) + 0.5) / kBinsPerOctave + kLowestOctave), min_, max_);
}

Summary Statistics::summary() const {
  if (count_ == 0) return {};
  return {count_, sum_ / static_cast<double>(count_), percentile(0.5), percentile(0.9), percentile(0.99), max_};
}

}  // namespace pipeline_runtime
