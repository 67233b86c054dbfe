// Wires the built-in stages, the file readers and the back ends into the library.
#include "platform/cpu/backend.hpp"
#include "platform/cuda/backend.hpp"
#include "platform/infer/model.hpp"
#include "platform/io/first_frame.hpp"
#include "platform/io/npy.hpp"
#include "platform/jetson/board.hpp"
#include "runtime/stage/declaration.hpp"
#include "runtime/stage/environment.hpp"
#include "stages/builtin_stages.hpp"

namespace pipeline_runtime {

const Environment& builtin_environment() {
  static const Registry registry = stages::builtin_stages();
  static const Environment environment{
      .stages = registry,
      .read_array = io::read_npy,
      .read_first_frame = io::read_first_frame,
      .open_model = infer::open_model,
  };
  return environment;
}

const Platform& builtin_platform() {
  static constexpr Platform kPlatform{
      .open_cpu = cpu::open_backend,
      .find_gpu = cuda::find_target,
      .open_cuda = cuda::open_backend,
      .print_cuda = cuda::print_kernels,
      .compile_cuda = cuda::fill_cache,
      .read_board = [] { return jetson::read_board("/"); },
  };
  return kPlatform;
}

}  // namespace pipeline_runtime
