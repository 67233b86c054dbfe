// From a formula and its schedule to CUDA source, in three steps:
//
//   unroll.hpp       the formula for each pixel of a thread's patch
//   select.hpp       the instructions for those
//   instruction.hpp  their text, which generate.cpp sets into a skeleton from ../kernels
#pragma once

#include <cstdint>
#include <string>

#include "platform/cuda/codegen/kernel_memory.hpp"
#include "platform/cuda/codegen/signature.hpp"
#include "runtime/plan/schedule/schedule.hpp"

namespace pipeline_runtime::cuda {

struct Grid {
  enum class Waves : std::uint8_t {
    one,  ///< It cuts its work into as many pieces as it has warps.
    few,  ///< A block takes several pieces in turn, if there are very many.
    all,  ///< A block takes one.
  };

  std::int64_t most = 0;                ///< More would have nothing to do.
  std::int64_t affordable = INT64_MAX;  ///< With more, clearing and flushing their accumulators would show.
  Waves waves = Waves::few;

  /// For a device that holds `wave` blocks at once.
  [[nodiscard]] std::int64_t blocks(std::int64_t wave) const;
};

struct GeneratedKernel {
  std::string name;  ///< Made of its stages' ops. No text of the user's reaches the source.
  std::string source;
  Signature signature;
  int threads = 0;
  std::int64_t shared_bytes = 0;
  int registers = 0;  ///< An estimate.
  Grid grid;
};

/// Compiling it takes over a second, so it should not be compiled twice.
inline bool is_long(const std::string& source) { return source.size() >= 90'000; }

GeneratedKernel generate(const Kernel& kernel, const Schedule& schedule, const Program& program,
                         FrameRows frame_rows = FrameRows::aligned);

}  // namespace pipeline_runtime::cuda
