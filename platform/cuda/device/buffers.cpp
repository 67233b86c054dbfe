#include "platform/cuda/device/buffers.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "platform/cuda/device/mapping.hpp"
#include "platform/cuda/errors.hpp"
#include "runtime/tensor/view.hpp"

namespace pipeline_runtime::cuda {

Buffers::Buffers(const Device& device, const Plan& plan)
    : device_(device), plan_(plan), is_mapped_(choose_mapped(plan, device)), is_movable_(is_mapped_.size()) {
  bool needs_frames = false;
  for (std::size_t id = 0; id < is_mapped_.size(); ++id) {
    needs_frames = needs_frames || (plan.arena.placements[id].region == Region::frame && !is_mapped_[id]);
    is_movable_[id] = plan.program.tensors[id].role == Role::computed;
    const Layout layout = plan.program.tensors[id].layout();
    if (layout.rows > 1 && layout.pitch > UINT32_MAX) {
      throw Error(fmt::format("the rows of '{}' are over 4 GiB long; reshape it", plan.program.tensors[id].name));
    }
  }
  for (const Kernel& kernel : plan.program.kernels) {
    for (const auto& [tensor, combine] : kernel.accumulators()) is_movable_[tensor] = false;
  }
  device_bytes_ = plan.arena.total_bytes(needs_frames ? plan.options.in_flight : 0);
  std::size_t free = 0;
  std::size_t total = 0;
  device.cuMemGetInfo(&free, &total);
  // A Jetson counts the page cache as taken, so only the total is a sure limit.
  require_memory(plan, static_cast<std::int64_t>(device_bytes_), static_cast<std::int64_t>(total));
  with_subject(fmt::format("allocating {} bytes on the device", device_bytes_),
               [&] { arena_ = device.allocate(device_bytes_); });
  twins_ = device.allocate_pinned(plan.options.in_flight * plan.arena.bytes_of(Region::frame));
}

void Buffers::initialise(CUstream stream) const {
  // Kernels read the padding of rows too, and discard it.
  if (device_bytes_ > 0) device_.cuMemsetD32Async(arena_.get(), 0U, device_bytes_ / sizeof(std::uint32_t), stream);
  for (TensorId id = 0; id < std::ssize(is_mapped_); ++id) {
    if (const Array* samples = plan_.constant_samples(id)) {
      upload_rows(device_, samples->view(), address(id, 0, 0), plan_.program.tensors[id].layout(), stream);
    }
  }
  device_.cuStreamSynchronize(stream);
}

View Buffers::lend(const Layout& layout) {
  return layout.view(lent_.emplace_back(device_.allocate_pinned(layout.bytes())).data(), Memory::pinned);
}

std::int64_t Buffers::twin_offset(TensorId tensor, std::size_t slot) const {
  return plan_.offset_of(tensor, slot, 0) - plan_.arena.total_bytes(0);
}

CUdeviceptr Buffers::address(TensorId tensor, std::size_t slot, std::uint64_t frame) const {
  return is_mapped_[tensor] ? twins_.device + twin_offset(tensor, slot)
                            : arena_.get() + plan_.offset_of(tensor, slot, frame);
}

View Buffers::twin(TensorId tensor, std::size_t slot) const {
  const TensorEntry& entry = plan_.program.tensors[tensor];
  if (entry.role == Role::constant) return entry.contents.value().view();
  return entry.layout().view(twins_.data() + twin_offset(tensor, slot), Memory::pinned);
}

bool Buffers::is_lent(const View& view) const {
  return std::ranges::any_of(lent_, [&](const PinnedMemory& memory) {
    return memory.data() == view.data && memory.bytes == view.rows * view.pitch;
  });
}

std::size_t Buffers::pinned_bytes() const {
  std::size_t bytes = twins_.bytes;
  for (const PinnedMemory& memory : lent_) bytes += memory.bytes;
  return bytes;
}

void upload_rows(const Device& device, const View& from, CUdeviceptr to, const Layout& layout, CUstream stream) {
  if (from.rows == 1 || from.pitch == static_cast<std::size_t>(layout.pitch)) {
    return device.cuMemcpyHtoDAsync(to, from.data, extent_of(from), stream);
  }
  CUDA_MEMCPY2D copy{};
  copy.srcMemoryType = CU_MEMORYTYPE_HOST;
  copy.srcHost = from.data;
  copy.srcPitch = from.pitch;
  copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
  copy.dstDevice = to;
  copy.dstPitch = layout.pitch;
  copy.WidthInBytes = from.row_bytes;
  copy.Height = from.rows;
  device.cuMemcpy2DAsync(&copy, stream);
}

}  // namespace pipeline_runtime::cuda
