subdir('cuda')
subdir('infer')

cpu = static_library('cpu',
  files(
    'cpu/backend.cpp',
    'cpu/compiler/assembler.cpp',
    'cpu/compiler/compile.cpp',
    'cpu/compiler/prepare.cpp',
    'cpu/compiler/registers.cpp',
    'cpu/compiler/repeated_rows.cpp',
    'cpu/compiler/select_arithmetic.cpp',
    'cpu/compiler/select_gathers.cpp',
    'cpu/compiler/select_reductions.cpp',
    'cpu/compiler/select_spans.cpp',
    'cpu/compiler/select_windows.cpp',
    'cpu/compiler/selector.cpp',
    'cpu/tiling.cpp',
  ),
  include_directories: includes,
  dependencies: [fmt, threads],
)

cpu_loops = static_library('cpu-loops',
  files(
    'cpu/loops/arithmetic.cpp',
    'cpu/loops/control.cpp',
    'cpu/loops/conversions.cpp',
    'cpu/loops/fields.cpp',
    'cpu/loops/gather.cpp',
    'cpu/loops/madd.cpp',
    'cpu/loops/medians.cpp',
    'cpu/loops/memory.cpp',
    'cpu/loops/reductions.cpp',
    'cpu/loops/scatter.cpp',
    'cpu/loops/sums.cpp',
    'cpu/machine.cpp',
  ),
  include_directories: includes,
  # The first two let loops vectorise, and change no value. The third is for the lanes that nobody reads.
  cpp_args: ['-fno-math-errno', '-fno-trapping-math', '-fwrapv'],
  # Unvectorised, these loops could not keep up with a camera, even in a host's debug build.
  override_options: ['optimization=3'],
)

platform = static_library('platform', files('builtins.cpp', 'jetson/board.cpp', 'messages.cpp', 'plugin.cpp'),
  link_whole: [cpu, cpu_loops, cuda, infer], include_directories: includes, dependencies: fmt)

tiff = dependency('libtiff-4', required: get_option('tiff'), include_type: 'system')
summary('TIFF files', tiff.found(), bool_yn: true)

sqlite = dependency('sqlite3', required: get_option('sqlite'), include_type: 'system')
summary('Bags in .db3 files', sqlite.found(), bool_yn: true)
codecs = [dependency('zlib', include_type: 'system')]
foreach option, name : {'zstd': 'libzstd', 'lz4': 'liblz4', 'libdeflate': 'libdeflate'}
  found = dependency(name, required: get_option(option), include_type: 'system')
  codecs += [found, declare_dependency(compile_args: '-DHAS_@0@=@1@'.format(option.to_upper(), found.found().to_int()))]
  summary('Bags with ' + option, found.found(), bool_yn: true)
endforeach

io = static_library('io',
  files(
    'io/bag/bag.cpp',
    'io/bag/clouds.cpp',
    'io/bag/compression.cpp',
    'io/bag/images.cpp',
    'io/bag/mcap.cpp',
    'io/bag/mcap_index.cpp',
    'io/bag/mcap_records.cpp',
    'io/bag/messages.cpp',
    'io/bag/recording.cpp',
    sqlite.found() ? ['io/bag/sqlite.cpp', 'io/bag/sqlite_pages.cpp'] : 'io/bag/sqlite_absent.cpp',
    'io/camera.cpp',
    'io/claims.cpp',
    'io/cloud.cpp',
    'io/file.cpp',
    'io/jpeg.cpp',
    'io/list_file.cpp',
    'io/list_pattern.cpp',
    'io/listing.cpp',
    'io/npy.cpp',
    'io/orientation.cpp',
    'io/pattern.cpp',
    'io/pcd.cpp',
    'io/picture.cpp',
    'io/png.cpp',
    'io/pnm.cpp',
    'io/raw_frame.cpp',
    'io/record.cpp',
    'io/samples.cpp',
    'io/sink.cpp',
    'io/source.cpp',
    'io/standard_output.cpp',
    'io/text.cpp',
    tiff.found() ? 'io/tiff.cpp' : 'io/tiff_absent.cpp',
  ),
  include_directories: includes,
  dependencies: [fmt, codecs, sqlite, threads, tiff, yaml, dependency('libpng', include_type: 'system'), dependency('libjpeg', include_type: 'system')],
)

# Only pipeline-run and the Python module are built with these, so that the library needs no GStreamer.
gstreamer = []
has_video = true
foreach name : ['gstreamer-app-1.0', 'gstreamer-video-1.0']
  gstreamer += dependency(name, version: '>=1.18', required: get_option('video'), include_type: 'system')
  has_video = has_video and gstreamer[-1].found()
endforeach
summary('Video files and cameras', has_video, bool_yn: true)
video_sources = files(
  'io/capture.cpp',
  'io/color_tags.cpp',
  'io/gstreamer.cpp',
  'io/mp4_range.cpp',
  'io/v4l2.cpp',
  'io/video.cpp',
  'io/video_frame.cpp',
  'io/video_writer.cpp',
  'io/y4m.cpp',
)
playback = static_library('playback',
  files('io/matching.cpp', 'io/player.cpp', 'io/raw_camera.cpp'),
  has_video ? video_sources : files('io/video_absent.cpp'),
  include_directories: includes,
  dependencies: [fmt, threads, has_video ? gstreamer : []],
)
