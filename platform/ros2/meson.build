# The node needs ROS 2, and colcon builds it from CMakeLists.txt. Its logic needs none, and is tested here.
ros2_plugin = shared_module('ros2-test-plugin', 'tests/plugin.cpp', dependencies: pipeline_runtime_dep)
ros2_tests = executable('ros2-logic-tests',
  files(
    'logic/assembly.cpp',
    'logic/encoding.cpp',
    'logic/following.cpp',
    'logic/health.cpp',
    'logic/incoming.cpp',
    'logic/matcher.cpp',
    'logic/outgoing.cpp',
    'logic/poses.cpp',
    'logic/routes.cpp',
    'logic/runner.cpp',
    'logic/settings.cpp',
    'logic/tuning.cpp',
    'tests/following_test.cpp',
    'tests/matcher_test.cpp',
    'tests/messages_test.cpp',
    'tests/perception_test.cpp',
    'tests/runner_test.cpp',
  ),
  dependencies: [pipeline_runtime_dep, fmt, threads,
                 dependency('gtest', main: true, include_type: 'system'), dependency('gmock', include_type: 'system')],
  cpp_args: '-DTEST_PLUGIN="@0@"'.format(ros2_plugin.full_path()),
  override_options: ['optimization=0'],
)
test('ros2-logic', ros2_tests, depends: ros2_plugin, timeout: 300)

if has_cuda
  test('ros2-logic-standin', ros2_tests, args: '--gtest_filter=Running*', depends: [ros2_plugin, standin], timeout: 300,
    env: {
      'TEST_BACKEND': 'cuda',
      'LD_LIBRARY_PATH': meson.project_build_root() / 'tests/standin',
      # The stand-in's kernels must not reach a real GPU's cache.
      'PIPELINE_RUNTIME_CACHE': meson.current_build_dir() / 'standin-cache',
    },
  )
endif
