#pragma once

#include <cstddef>
#include <functional>

#include "tests/standin/lane.hpp"

namespace standin {

struct Grid {
  const Entry* kernel;
  const void* argument;
  unsigned blocks;
  unsigned threads;
  unsigned shared_bytes;
  /// Notes an access to global memory; false for any other.
  std::function<bool(const void* address, std::size_t bytes, bool is_write)> access;
  unsigned long long (*nanoseconds)();
};

/// Runs a kernel, with each thread of a block as a fiber. False after a bad access, or if lanes wait for ever.
bool run_grid(const Grid& grid);

}  // namespace standin
