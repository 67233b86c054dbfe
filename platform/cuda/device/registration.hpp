#pragma once

#include <cstddef>

#include "platform/cuda/device/driver.hpp"

namespace pipeline_runtime::cuda {

class Device;

/// Pins memory until the result is destroyed, with the context current. The driver lets a process register a byte only
/// once, so pipelines that pin the same buffer share that. What another library has pinned stays its own.
Owned<void*> register_memory(const Device& device, void* data, std::size_t bytes);

}  // namespace pipeline_runtime::cuda
