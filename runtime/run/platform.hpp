// What running needs from the folders that the runtime may not include. platform/builtins.cpp supplies it.
#pragma once

#include <memory>
#include <string>

#include "runtime/program/target.hpp"

namespace pipeline_runtime {

class Backend;
struct Plan;

/// The computer that this runs on.
struct Board {
  std::string model;
  std::string power_mode;
};

/// Each of these throws an Error that names the cause.
struct Platform {
  std::unique_ptr<Backend> (*open_cpu)(const Plan& plan);
  /// Throws BackendUnavailable if no device answers.
  Target (*find_gpu)();
  /// Likewise if a custom step has no body for it.
  std::unique_ptr<Backend> (*open_cuda)(const Plan& plan);
  std::string (*print_cuda)(const Plan& plan);
  std::size_t (*compile_cuda)(const Plan& plan);
  Board (*read_board)();
};

const Platform& builtin_platform();

}  // namespace pipeline_runtime
