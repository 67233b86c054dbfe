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

/// Wide elements are aligned, and two narrow ones take two loads either way. Singly, they need no shift.
constexpr bool is_loaded_singly(std::int64_t bytes, std::int64_t size) {
  return size >= kWordBytes || bytes <= 2 * size;
}

/// For so many bytes, in lanes that lie a multiple of `stride` apart. Those that lie whole vectors apart meet in the L1
/// cache's banks, and take as long for a word as for two.
constexpr std::int64_t bytes_of_piece(std::int64_t bytes, std::int64_t stride) {
  return stride % kRowAlignment == 0 && bytes >= kPairBytes ? kPairBytes : kWordBytes;
}

/// Whether this version takes its rows as a caller may have them.
inline bool is_bare(const TensorEntry& tensor, FrameRows frame_rows) {
  return frame_rows == FrameRows::any &&
         (tensor.role == Role::input || (tensor.role == Role::computed && tensor.is_output));
}

}  // namespace pipeline_runtime
