// A kernel has a second version for a caller's own rows. See platform/cuda/kernels/any_rows.cuh.
#pragma once

#include <cstdint>

#include "runtime/program/program.hpp"

namespace pipeline_runtime {

/// What a version of a kernel counts on in a frame's inputs and outputs.
enum class FrameRows : std::uint8_t {
  aligned,  ///< They lie as our own tensors do.
  any,      ///< They start at any element, and have no padding. An input's two planes may lie apart, too.
};

/// Narrow elements of a caller's rows are loaded in aligned words, or in aligned pairs of them.
inline constexpr std::int64_t kWordBytes = 4;
inline constexpr std::int64_t kPairBytes = 8;

/// Whether this version takes its rows as a caller may have them.
inline bool is_bare(const TensorEntry& tensor, FrameRows frame_rows) {
  return frame_rows == FrameRows::any &&
         (tensor.role == Role::input || (tensor.role == Role::computed && tensor.is_output));
}

}  // namespace pipeline_runtime
