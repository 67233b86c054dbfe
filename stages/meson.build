subdir('primitives')

# A file NAME.cpp here defines declare_NAME, which adds its stages to the registry.
stage_files = [
  'depth/convert_depth.cpp',
  'depth/decimate.cpp',
  'depth/fill_holes.cpp',
  'depth/height_map.cpp',
  'depth/points.cpp',
  'detection/detect.cpp',
  'detection/top_k.cpp',
  'features/corners.cpp',
  'features/optical_flow.cpp',
  'gather/crop.cpp',
  'gather/flip.cpp',
  'gather/gather.cpp',
  'gather/join.cpp',
  'gather/pad.cpp',
  'gather/pyr_down.cpp',
  'gather/reshape.cpp',
  'gather/resize.cpp',
  'gather/slice.cpp',
  'gather/transpose.cpp',
  'gather/undistort.cpp',
  'gather/warp.cpp',
  'list/filter.cpp',
  'map/arithmetic.cpp',
  'map/color.cpp',
  'map/color_matrix.cpp',
  'map/convert.cpp',
  'map/expr.cpp',
  'map/in_range.cpp',
  'map/lut.cpp',
  'map/normalize.cpp',
  'map/relu.cpp',
  'map/scale.cpp',
  'map/threshold.cpp',
  'mask/blobs.cpp',
  'mask/canny.cpp',
  'mask/distance.cpp',
  'mask/inflate.cpp',
  'network/argmax.cpp',
  'network/conv2d.cpp',
  'network/infer.cpp',
  'network/pool.cpp',
  'network/softmax.cpp',
  'scatter/equalize.cpp',
  'scatter/histogram.cpp',
  'scatter/reduce.cpp',
  'scatter/scatter.cpp',
  'stencil/bilateral.cpp',
  'stencil/box.cpp',
  'stencil/convolve.cpp',
  'stencil/derivatives.cpp',
  'stencil/gaussian.cpp',
  'stencil/median.cpp',
  'stencil/morphology.cpp',
  'stencil/stencil.cpp',
  'time/previous.cpp',
  'time/temporal.cpp',
]

shared_files = [
  'detection/head.cpp',
  'detection/ranked.cpp',
  'features/corner_scores.cpp',
  'gather/lens.cpp',
  'gather/sampling.cpp',
  'gather/scaling.cpp',
  'list/lists.cpp',
  'map/elementwise.cpp',
  'map/expr_parser.cpp',
  'mask/masks.cpp',
  'network/ports.cpp',
  'network/sliding.cpp',
  'stencil/valid_median.cpp',
  'stencil/window.cpp',
]

declarers = []
foreach file : stage_files
  declarers += 'declare_' + fs.stem(file)
endforeach
configure_file(input: 'builtin_stages.hpp.in', output: 'builtin_stages.hpp', configuration: {'DECLARERS': ', '.join(declarers)})

stages = static_library('stages', stage_files, shared_files, link_whole: primitives_library, include_directories: includes, dependencies: fmt,
  # They run once, at load, so they are built for a short build.
  override_options: ['optimization=1'],
)
