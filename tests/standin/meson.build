# The kernels are compiled with gcc's flags.
kernel_compiler = cpp.get_id() == 'gcc' ? cpp.cmd_array()[-1] : 'g++'

# Named as the real libraries are, so that a test picks them with LD_LIBRARY_PATH and the product needs no hook.
standin = [
  shared_library('cuda', 'driver.cpp', 'gpu.cpp', 'grid.cpp', 'queue.cpp', 'races.cpp',
    soversion: 1,
    include_directories: includes,
    dependencies: [cuda_headers, threads, cpp.find_library('dl', required: false)],
    # ThreadSanitizer cannot follow fibers. It still sees the driver's locks.
    cpp_args: ['-fvisibility=default', '-fno-sanitize=thread'],
    override_options: ['optimization=2'],
  ),
  shared_library('nvrtc', 'nvrtc.cpp',
    soversion: 13,
    include_directories: includes,
    dependencies: cuda_headers,
    cpp_args: [
      '-fvisibility=default',
      '-DSTANDIN_COMPILER="@0@"'.format(kernel_compiler),
      '-DSTANDIN_FOLDER="@0@"'.format(meson.current_source_dir()),
    ],
  ),
]

if cpp.has_header('nvtx3/nvToolsExt.h', dependencies: cuda_headers)
  shared_library('profiler', 'nvtx.cpp', dependencies: cuda_headers, cpp_args: '-fvisibility=default')
endif
