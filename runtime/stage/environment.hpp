// What lowering needs from the folders that the runtime may not include. platform/builtins.cpp supplies it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "runtime/config/first_frame.hpp"
#include "runtime/stage/model.hpp"

namespace pipeline_runtime {

struct StageType;

/// Each of these throws an Error that names the cause.
struct Environment {
  std::reference_wrapper<const std::vector<StageType>> stages;
  std::function<Array(const std::string& path)> read_array;
  FirstFrameReader read_first_frame;
  ModelOpener open_model;
  Logger log;  ///< For `open_model`. It may be empty.
};

const Environment& builtin_environment();

}  // namespace pipeline_runtime
