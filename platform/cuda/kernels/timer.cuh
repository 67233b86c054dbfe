// A kernel stamps its own start and end.
#pragma once

#include "intrinsics.cuh"

/// Where it leaves them. Without `stamps` it is not timed.
struct Timer {
  u64* stamps;
  u32* ended_blocks;

  DEVICE bool is_own() const { return (stamps != nullptr) & (thread_index() == 0); }
  DEVICE void start() const {
    if (block_index() == 0) write_time(is_own(), stamps);
  }
  /// After the block's last barrier.
  DEVICE void end() const {
    if (is_own() && atomic_count(ended_blocks, block_count() - 1) == block_count() - 1) stamps[1] = nanoseconds();
  }
};
