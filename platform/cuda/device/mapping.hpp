#pragma once

#include <vector>

#include "platform/cuda/device/device.hpp"
#include "runtime/plan/plan.hpp"

namespace pipeline_runtime::cuda {

/// By tensor: whether kernels use it in the host's memory, so that it is never copied.
std::vector<bool> choose_mapped(const Plan& plan, const Device& device);

}  // namespace pipeline_runtime::cuda
