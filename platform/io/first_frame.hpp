#pragma once

#include "runtime/config/first_frame.hpp"

namespace pipeline_runtime::io {

/// Throws a ConfigError that points at the declaration.
SourceFrame read_first_frame(const InputDeclaration& input);

}  // namespace pipeline_runtime::io
