#pragma once

#include "platform/cuda/codegen/generate.hpp"

namespace pipeline_runtime::cuda {

/// A kernel for each of a primitive's launches. All have the same source, which gives the primitive's header its
/// operands by name; see kernels/primitive.cuh.
std::vector<GeneratedKernel> generate(const Primitive& primitive, const Program& program);

}  // namespace pipeline_runtime::cuda
