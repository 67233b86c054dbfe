#pragma once

#include <cstdint>
#include <deque>

#include "platform/cuda/device/device.hpp"
#include "platform/cuda/device/registration.hpp"
#include "runtime/plan/plan.hpp"

namespace pipeline_runtime::cuda {

/// All of a pipeline's memory: the arena on the device, and a pinned twin of each slot's inputs and outputs.
class Buffers {
 public:
  Buffers(const Device& device, const Plan& plan);

  /// Zeroes the arena and fills its constants.
  void initialise(CUstream stream) const;
  View lend(const Layout& layout);
  void pin(void* data, std::size_t bytes) { pinned_.push_back(register_memory(device_, data, bytes)); }

  /// Whether kernels use the tensor's pinned twin, so that it is never copied.
  [[nodiscard]] bool is_mapped(TensorId tensor) const { return is_mapped_[tensor]; }
  /// Whether kernels may write it somewhere else. An accumulator's place is built into its kernel and its clearing.
  [[nodiscard]] bool is_movable(TensorId tensor) const { return is_movable_[tensor]; }
  /// Where kernels find a tensor.
  [[nodiscard]] CUdeviceptr address(TensorId tensor, std::size_t slot, std::uint64_t frame) const;
  /// Of an input or an output.
  [[nodiscard]] View twin(TensorId tensor, std::size_t slot) const;
  [[nodiscard]] bool is_lent(const View& view) const;

  [[nodiscard]] std::size_t device_bytes() const { return device_bytes_; }
  [[nodiscard]] std::size_t pinned_bytes() const;

 private:
  [[nodiscard]] std::int64_t twin_offset(TensorId tensor, std::size_t slot) const;

  const Device& device_;
  const Plan& plan_;
  std::vector<bool> is_mapped_;
  std::vector<bool> is_movable_;
  std::size_t device_bytes_ = 0;
  Owned<CUdeviceptr> arena_;
  PinnedMemory twins_;
  std::deque<PinnedMemory> lent_;
  std::vector<Owned<void*>> pinned_;  ///< The caller's own.
};

/// Copies rows from the host to a tensor of this layout.
void upload_rows(const Device& device, const View& from, CUdeviceptr to, const Layout& layout, CUstream stream);

}  // namespace pipeline_runtime::cuda
