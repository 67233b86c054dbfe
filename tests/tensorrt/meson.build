# With this folder on LD_LIBRARY_PATH, a program gets the adapter and a double of TensorRT, whatever the machine has.
double_includes = [include_directories('include'), includes]

adapter = static_library('tensorrt-for-double', tensorrt_sources,
  include_directories: double_includes,
  dependencies: [fmt, threads, cuda_headers],
  override_options: ['optimization=0'],
)
shared_library('pipeline-runtime', link_whole: library_parts + adapter, kwargs: library_settings)

double = static_library('tensorrt-double',
  'double.cpp',
  files(
    '../../platform/infer/onnx_file.cpp',
    '../../platform/infer/protobuf.cpp',
    '../../platform/io/file.cpp',
    '../../runtime/support/words.cpp',
  ),
  include_directories: double_includes,
  dependencies: [fmt, cuda_headers],
  override_options: ['optimization=0'],
)
foreach name : ['nvinfer', 'nvonnxparser']
  shared_library(name, link_whole: double, link_with: standin[0], soversion: 10)
endforeach
