// The order of one frame's kernels. Its uploads come before all of them and its downloads after, and the next
// frame's kernels start when these have all ended.
#pragma once

#include <vector>

#include "runtime/program/program.hpp"

namespace pipeline_runtime {

struct LaunchOrder {
  /// Of the kernel with the same index. The accumulators that it scatters to are cleared just before it, on its stream.
  struct Launch {
    int stream = 0;
    std::vector<std::size_t> waits;  ///< Kernels on other streams whose events it waits for.
    /// For each stream, one more than the last kernel there that has ended when this one starts.
    std::vector<std::size_t> clock;
  };

  std::vector<Launch> launches;
  int streams = 1;

  /// Whether kernel `a` has ended when kernel `b` starts.
  [[nodiscard]] bool precedes(std::size_t a, std::size_t b) const { return a < launches[b].clock[launches[a].stream]; }
};

/// Keeps chains on one stream and puts independent branches on others, with only the waits that are needed.
LaunchOrder order_launches(const Program& program, int max_streams);

}  // namespace pipeline_runtime
