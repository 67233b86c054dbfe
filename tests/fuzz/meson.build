# Only with a compiler that has libFuzzer, and only when asked for by name: see ./run.
readers = static_library('readers',
  files(
    '../../platform/infer/onnx_file.cpp',
    '../../platform/infer/protobuf.cpp',
    '../../platform/io/bag/clouds.cpp',
    '../../platform/io/bag/compression.cpp',
    '../../platform/io/bag/mcap.cpp',
    '../../platform/io/bag/mcap_index.cpp',
    '../../platform/io/bag/mcap_records.cpp',
    '../../platform/io/bag/messages.cpp',
    '../../platform/io/cloud.cpp',
    '../../platform/io/file.cpp',
    '../../platform/io/npy.cpp',
    '../../platform/io/pcd.cpp',
    '../../platform/io/pnm.cpp',
    '../../platform/io/record.cpp',
  ),
  include_directories: includes,
  dependencies: [fmt, codecs, threads],
  build_by_default: false,
)
foreach target : ['calibration', 'expr', 'mcap', 'npy', 'onnx', 'pcd', 'pipeline', 'pnm']
  executable('fuzz-' + target, target + '.cpp',
    include_directories: includes,
    dependencies: fmt,
    link_with: [readers, stages, runtime],
    link_args: '-fsanitize=fuzzer',
    build_by_default: false,
  )
endforeach
