// Rewrites that keep every byte, and that pay only on a CPU.
//
//     (a * 1024 + b * 1024) / 16    becomes    (a + b) * 64, which may fit in narrower lanes
//     max of a window of floats     becomes    from_key(max of a window of key(floats)), which needs no test for NaN
//     a count, stored as u32        becomes    a number up to how many were counted, which fits in i32
#pragma once

#include "runtime/program/program.hpp"

namespace pipeline_runtime::cpu {

Formula prepared(const Formula& formula, const Program& program);

}  // namespace pipeline_runtime::cpu
