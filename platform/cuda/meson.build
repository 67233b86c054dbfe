# The driver and NVRTC are loaded at run time, so only their headers are needed here.
cuda_root = get_option('toolkit')
cuda_headers = declare_dependency(compile_args: fs.is_dir(cuda_root / 'include') ? ['-isystem' + cuda_root / 'include'] : [])
has_cuda = (
  not get_option('cuda').disabled()
  and cpp.has_header('nvrtc.h', dependencies: cuda_headers, required: get_option('cuda'))
  and cpp.has_header_symbol('cuda.h', 'cuGetProcAddress_v2', dependencies: cuda_headers, required: get_option('cuda'))
)
summary('CUDA back end', has_cuda, bool_yn: true)

cuda_files = files('absent.cpp')
if has_cuda
  names = []
  texts = []
  foreach name : [
    'access.cuh',
    'any_rows.cuh',
    'arithmetic.cuh',
    'copy_rows.cuh',
    'intrinsics.cuh',
    'patch.cuh',
    'primitive.cuh',
    'scatter.cuh',
    'skeleton.cuh',
    'slide.cuh',
    'staging.cuh',
    'tile.cuh',
    'timer.cuh',
    'timer_probe.cuh',
  ]
    names += '"' + name + '"'
    texts += 'R"cuh(' + fs.read('kernels' / name) + ')cuh"'
  endforeach
  foreach name : primitives + primitive_parts
    names += '"' + name + '.cuh"'
    texts += 'R"cuh(' + fs.read(primitives_folder / name + '.cuh') + ')cuh"'
  endforeach
  configure_file(input: 'headers.hpp.in', output: 'headers.hpp', configuration: {'NAMES': ', '.join(names), 'TEXTS': ', '.join(texts)})

  cuda_files = files(
    'backend.cpp',
    'codegen/accumulators.cpp',
    'codegen/builder.cpp',
    'codegen/generate.cpp',
    'codegen/instruction.cpp',
    'codegen/pairs.cpp',
    'codegen/pixels.cpp',
    'codegen/primitives.cpp',
    'codegen/select.cpp',
    'codegen/select_any_row.cpp',
    'codegen/select_arithmetic.cpp',
    'codegen/select_memory.cpp',
    'codegen/select_value.cpp',
    'codegen/staging.cpp',
    'codegen/stream.cpp',
    'codegen/unroll.cpp',
    'codegen/unroll_tile.cpp',
    'codegen/unroll_warp.cpp',
    'codegen/vectors.cpp',
    'codegen/windows.cpp',
    'compile/compiler.cpp',
    'compile/kernel_cache.cpp',
    'device/annotation.cpp',
    'device/buffers.cpp',
    'device/device.cpp',
    'device/driver.cpp',
    'device/frames.cpp',
    'device/graph_launcher.cpp',
    'device/mapping.cpp',
    'device/modules.cpp',
    'device/registration.cpp',
    'device/step.cpp',
    'device/stream_launcher.cpp',
    'device/timing.cpp',
    'device/transfers.cpp',
    'inspect.cpp',
  )
endif

cuda = static_library('cuda-backend', cuda_files,
  include_directories: includes,
  dependencies: [fmt, threads, cuda_headers, cpp.find_library('dl', required: false)],
)
