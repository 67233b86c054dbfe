# The rest of a host program is played with the CUDA back end's own table of driver functions.
executable('library-tests',
  files('any_rows_test.cpp', 'custom_test.cpp', 'enqueue_test.cpp', 'faults_test.cpp', 'frames_test.cpp', 'guest_test.cpp', 'host.cpp', 'lists_test.cpp', 'live_test.cpp'),
  link_with: [cuda, runtime],
  include_directories: includes,
  dependencies: [pipeline_runtime_dep, cuda_headers, fmt, threads, gtest],
  override_options: ['optimization=0'],
)
