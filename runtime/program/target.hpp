// What the planner knows of the processor that a plan is for.
#pragma once

#include <array>
#include <string_view>

namespace pipeline_runtime {

/// It depends on a GPU's architecture but not on the device, so that a cache can be filled for a board that is not
/// there.
struct Target {
  std::string_view name;
  int architecture = 0;  ///< 87 for sm_87; 0 for the CPU.
  int sm_count = 0;
  double gigahertz = 0;
  double gigabytes_per_second = 0;
  int shared_kib_per_sm = 0;  ///< As much as leaves its loads enough L1 cache.
  double launch_us = 0;       ///< What one more kernel in a frame's graph costs.

  [[nodiscard]] bool is_gpu() const { return architecture != 0; }
  /// Each SM issues an instruction for 128 threads in a cycle.
  [[nodiscard]] double instructions_per_us() const { return sm_count * 128 * gigahertz * 1e3; }
  [[nodiscard]] double bytes_per_us() const { return gigabytes_per_second * 1e3; }
};

inline constexpr Target kCpu = {"CPU"};
inline constexpr Target kAgxOrin = {"AGX Orin", 87, 16, 1.3, 205, 132, 4};
inline constexpr Target kThor = {"Thor", 110, 20, 1.575, 273, 164, 3};
inline constexpr Target kH100 = {"H100", 90, 132, 1.98, 3020, 164, 2};

/// At their highest clocks.
inline constexpr std::array<Target, 4> kJetsons = {
    {{"Orin Nano", 87, 8, 0.625, 68, 132, 4}, {"Nano Super, NX", 87, 8, 1.02, 102, 132, 4}, kAgxOrin, kThor}};

/// A GPU that is no Jetson's is taken to be like an H100.
constexpr Target gpu_target(int architecture) {
  Target target = architecture == 72 || architecture == 87 ? kAgxOrin : architecture == 110 ? kThor : kH100;
  target.architecture = architecture;
  return target;
}

}  // namespace pipeline_runtime
