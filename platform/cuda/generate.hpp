#pragma once

#include <cstdint>
#include <string>

#include "platform/cuda/patch.hpp"
#include "platform/cuda/signature.hpp"

namespace pipeline_runtime::cuda {

struct GeneratedKernel {
  std::string name;  ///< Made of its stages' ops. No text of the user's reaches the source.
  std::string source;
  Signature signature;
  int threads = 0;
  std::int64_t blocks = 0;                     ///< That give each warp one tile. Any smaller grid works too.
  std::int64_t affordable_blocks = INT64_MAX;  ///< With more, clearing and flushing their accumulators would show.
};

GeneratedKernel generate(const Kernel& kernel, const Program& program, int architecture);

}  // namespace pipeline_runtime::cuda
