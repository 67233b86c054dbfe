// Where in shared memory a kernel's stores change lanes. See kernels/staging.cuh.
#pragma once

#include <string>

#include "platform/cuda/codegen/kernel_memory.hpp"

namespace pipeline_runtime::cuda {

struct Staging {
  int lanes = 1;  ///< In a run.
  std::int64_t start = 0;
  std::int64_t bytes_of_run = 0;  ///< 0 if no store is staged.
  std::int64_t end = 0;
  bool is_interleaved = false;  ///< Neighbouring lanes are in different runs.

  /// The source text for where a thread's run starts, if each lane stores so many bytes of these rows.
  [[nodiscard]] std::string place_of_run(const Rows& rows, std::int64_t bytes) const;
};

/// Whether a thread's store of so many bytes is staged.
bool is_staged(const Rows& rows, std::int64_t bytes);

/// After a tile's layers.
Staging place_staging(const Formula& formula, const Schedule& schedule, const KernelMemory& memory);

}  // namespace pipeline_runtime::cuda
