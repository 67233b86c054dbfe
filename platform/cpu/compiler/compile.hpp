#pragma once

#include "platform/cpu/bytecode.hpp"
#include "runtime/program/program.hpp"

namespace pipeline_runtime::cpu {

Bytecode compile(const Formula& formula, const Program& program);

}  // namespace pipeline_runtime::cpu
