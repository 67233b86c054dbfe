gtest = dependency('gtest', main: true, include_type: 'system')

if has_cuda
  subdir('library')
  subdir('standin')
  subdir('tensorrt')
endif

shared_module('unsteady-plugin', 'unsteady_plugin.cpp', dependencies: pipeline_runtime_dep)
shared_module('mock-camera', 'mock_camera.cpp', dependencies: cpp.find_library('dl', required: false))

unit_sources = files(
  'unit/board_test.cpp',
  'unit/compiler_test.cpp',
  'unit/formula_test.cpp',
  'unit/infer_test.cpp',
  'unit/parts_test.cpp',
  'unit/plan_test.cpp',
  'unit/schedule_test.cpp',
)
if has_cuda
  unit_sources += files('unit/instruction_test.cpp', 'unit/kernel_cache_test.cpp')
endif
test('unit', executable('unit-tests', unit_sources,
  dependencies: [internals_dep, gtest],
  # The tests run for a moment, and GoogleTest's macros take long to optimise.
  override_options: ['optimization=0'],
), timeout: 300, workdir: meson.project_source_root())

if cpp.get_id() == 'clang'
  subdir('fuzz')
endif
