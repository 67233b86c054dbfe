# NAME.cuh runs on the GPU. NAME.cpp describes the primitive, and runs it on the CPU.
primitives = [
  'compact',
  'components',
  'decode',
  'follow',
  'forest',
  'heaviest',
  'hysteresis',
  'marks',
  'moments',
  'nearest_site',
  'paint',
  'semi_global',
  'sort',
  'spread',
  'suppress',
]
# What several of them may include.
primitive_parts = [
  'lucas_kanade',
  'path_step',
  'ranking',
  'runs',
  'spacing',
]
primitives_folder = meson.current_source_dir()

sources = []
foreach name : primitives
  sources += name + '.cpp'
endforeach
primitives_library = static_library('primitives', sources, include_directories: includes, dependencies: fmt,
  # Neither changes a value, and both let loops vectorise.
  cpp_args: ['-fno-math-errno', '-fno-trapping-math'],
  override_options: ['optimization=3'],
)
