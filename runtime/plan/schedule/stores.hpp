// How a thread stores a row of its patch: by itself, or through shared memory. See platform/cuda/kernels/staging.cuh.
#pragma once

#include <cstdint>
#include <numeric>

#include "runtime/program/program.hpp"

namespace pipeline_runtime {

/// Of a thread's row. A block then stages at most 40 KiB.
inline constexpr std::int64_t kMaxStoredBytes = 128;

/// The widest aligned accesses that make up a thread's bytes.
constexpr std::int64_t accesses_for(std::int64_t bytes) { return bytes / std::gcd(bytes, kRowAlignment); }

/// In an aligned row; a caller's unaligned ones always are. Staging fewer than a word at a time gains nothing.
constexpr bool is_staged(std::int64_t bytes) { return bytes % 4 == 0 && accesses_for(bytes) > 1; }

inline std::int64_t stored_bytes(const TensorEntry& tensor, int columns) {
  return columns * tensor.layout().channels * size_of(tensor.spec.type);
}

/// The shared memory for a run of lanes that store so many bytes each. Its last reads up to a sector beyond those.
constexpr std::int64_t staging_of_run(std::int64_t bytes, int lanes) {
  return round_up(lanes * round_up(bytes, 4) + 28, kRowAlignment);
}

}  // namespace pipeline_runtime
