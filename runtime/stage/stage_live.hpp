#pragma once

#include "runtime/stage/stage.hpp"

namespace pipeline_runtime {

/// Holds each tensor that gives one of the stage's parameters to that parameter's declaration: its shape at once, and
/// its numbers in each frame.
void check_declared_limits(Stage& stage, const StageType& type);

}  // namespace pipeline_runtime
