#include "platform/cuda/device/transfers.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "platform/cuda/codegen/kernel_memory.hpp"
#include "platform/cuda/errors.hpp"
#include "runtime/tensor/view.hpp"

namespace pipeline_runtime::cuda {
namespace {

// As in copy_rows.cuh.
constexpr unsigned kCopyThreads = 256;
struct CopyArguments {
  Location from;
  Location to;
  std::uint64_t row_bytes;
  std::uint32_t rows;
  std::uint32_t swap;
};

constexpr std::size_t kCopyBlocksPerSm = 8;
constexpr std::size_t kLeastBytesPerBlock = 4096;

}  // namespace

Transfers::Transfers(const Device& device, const Plan& plan, const Buffers& buffers, CUfunction copy_rows)
    : device_(device),
      plan_(plan),
      buffers_(buffers),
      copy_rows_(copy_rows),
      slots_(plan.options.in_flight),
      placed_(plan.program.tensors.size()) {
  for (const TensorEntry& tensor : plan.program.tensors) {
    layouts_.push_back(tensor.layout());
    subjects_.push_back(fmt::format("copying '{}'", tensor.name));
  }
  for (std::size_t index = 0; index < slots_.size(); ++index) {
    Slot& slot = slots_[index];
    for (std::size_t i = 0; i < plan.program.inputs.size(); ++i) slot.uploads.push_back({Interval(device)});
    for (const TensorId output : plan.program.outputs) {
      slot.downloads.push_back({Interval(device)});
      slot.outputs.push_back(buffers.twin(output, index));
    }
  }
}

Location Transfers::locate(TensorId tensor, std::size_t slot, std::uint64_t frame) const {
  if (placed_[tensor].address != 0) return placed_[tensor];
  return {buffers_.address(tensor, slot, frame), static_cast<std::uint32_t>(layouts_[tensor].pitch)};
}

Location Transfers::locate_second_plane(TensorId input, std::size_t slot) const {
  if (placed_[input].second_plane.address != 0) return placed_[input].second_plane;
  const Location first = locate(input, slot, 0);
  return {first.address + plan_.program.tensors[input].second_plane_row().value() * first.pitch, first.pitch};
}

void Transfers::begin(std::size_t slot) {
  for (Copy& copy : slots_[slot].uploads) copy.has_run = false;
  for (Copy& copy : slots_[slot].downloads) copy.has_run = false;
}

/// Returns the event at the copy's end.
template <class Enqueue>
CUevent Transfers::copy_timed(Copy& copy, TensorId tensor, CUstream stream, Enqueue enqueue) {
  with_subject(subjects_[tensor], [&] {
    device_.cuEventRecord(copy.events.start.get(), stream);
    enqueue();
    device_.cuEventRecord(copy.events.end.get(), stream);
  });
  copy.has_run = true;
  return copy.events.end.get();
}

// Kernels read and write the padding of rows with aligned vectors, and a misaligned one would ruin the whole context.
Transfers::Placement Transfers::in_place(TensorId tensor, const View& view) const {
  const TensorEntry& entry = plan_.program.tensors[tensor];
  const Layout& layout = layouts_[tensor];
  const auto pitch = view.rows == 1 ? layout.pitch : static_cast<std::int64_t>(view.pitch);
  const bool is_near = view.memory == Memory::device || (view.memory == Memory::pinned && buffers_.is_mapped(tensor));
  const bool is_passed_on = entry.role == Role::input && entry.is_output;
  const bool owns_padding = layout.pitch == layout.row_bytes || (pitch == layout.pitch && buffers_.is_lent(view));
  // Kernels read all of a list's capacity.
  if (!is_near || is_passed_on || entry.length_parameter || needs_swapping(view, entry.spec.type)) return {};
  const CUdeviceptr address = device_.look_up(view.data);
  if (owns_padding && Planes(view).is_one() && (address | pitch) % kRowAlignment == 0 &&
      (!entry.is_dense || pitch == layout.pitch))
    return {{address, static_cast<std::uint32_t>(pitch)}};
  // Word by word, memory that is not cached would be slower than a copy.
  const bool may_be_bare = plan_.options.rows == Options::Rows::any && view.memory == Memory::device && !entry.is_dense;
  return may_be_bare ? as_bare_rows(view, entry.spec.type) : Placement{};
}

Transfers::Placement Transfers::as_bare_rows(const View& view, Type type) const {
  Placement placement{.is_bare = true};
  std::uint64_t row_starts = 0;  // The bits that any of them may have.
  for (const Plane& plane : Planes(view)) {
    const View& rows = plane.view;
    const Location location{device_.look_up(rows.data), rows.rows == 1 ? 0 : static_cast<std::uint32_t>(rows.pitch)};
    row_starts |= location.address | location.pitch;
    (plane.first_row == 0 ? static_cast<Location&>(placement) : placement.second_plane) = location;
  }
  if (row_starts % size_of(type) != 0) return {};
  if (size_of(type) >= kWordBytes) return placement;

  // See codegen/select_any_row.cpp for what a kernel loads beyond the samples.
  const std::size_t following = view.row_bytes % kWordBytes == 0 && row_starts % kWordBytes != 0 ? 1 : 0;
  for (const Plane& plane : Planes(view)) {
    const View& rows = plane.view;
    const std::size_t before = (plane.first_row == 0 ? placement.address : placement.second_plane.address) % kPairBytes;
    const std::size_t bytes = round_up(static_cast<std::int64_t>(before + extent_of(rows) + following), kPairBytes);
    if (bytes != extent_of(rows) && !device_.can_reach(static_cast<const std::byte*>(rows.data) - before, bytes))
      return {};
  }
  return placement;
}

void Transfers::copy_on_device(TensorId tensor, const View& view, Location own, Direction direction,
                               CUstream stream) const {
  const Type type = plan_.program.tensors[tensor].spec.type;
  for (const Plane& plane : Planes(view)) {
    const View& rows = plane.view;
    const Location theirs{device_.look_up(rows.data), rows.rows == 1 ? 0 : static_cast<std::uint32_t>(rows.pitch)};
    const Location ours{own.address + plane.first_row * own.pitch, own.pitch};
    CopyArguments copy{theirs, ours, rows.row_bytes, static_cast<std::uint32_t>(rows.rows),
                       needs_swapping(view, type) ? static_cast<std::uint32_t>(size_of(type) - 1) : 0};
    if (direction == Direction::out) std::swap(copy.from, copy.to);
    const auto blocks = static_cast<unsigned>(
        std::min(rows.rows * (rows.row_bytes / kLeastBytesPerBlock + 1), kCopyBlocksPerSm * device_.sm_count));
    void* argument = &copy;
    device_.cuLaunchKernel(copy_rows_, blocks, 1U, 1U, kCopyThreads, 1U, 1U, 0U, stream, &argument, nullptr);
  }
}

CUevent Transfers::upload(std::size_t slot, const std::vector<View>& inputs, CUstream stream) {
  CUevent uploaded = nullptr;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const TensorId id = plan_.program.inputs[i];
    const View& given = inputs[i];
    placed_[id] = in_place(id, given);
    if (placed_[id].address != 0) continue;
    const Location own = locate(id, slot, 0);
    placed_[id] = {own};
    if (given.rows == 0) continue;
    Copy& copy = slots_[slot].uploads[i];
    if (given.memory == Memory::device) {
      uploaded = copy_timed(copy, id, stream, [&] { copy_on_device(id, given, own, Direction::in, stream); });
      continue;
    }
    const Type type = plan_.program.tensors[id].spec.type;
    View twin = buffers_.twin(id, slot);
    twin.rows = given.rows;
    const bool is_staged = given.data != twin.data &&
                           (buffers_.is_mapped(id) || given.memory == Memory::pageable || needs_swapping(given, type));
    if (is_staged) copy_samples(given, twin, type);
    if (buffers_.is_mapped(id)) continue;
    uploaded = copy_timed(copy, id, stream, [&] {
      for (const Plane& plane : Planes(is_staged ? twin : given)) {
        upload_rows(device_, plane.view, own.address + plane.first_row * own.pitch, layouts_[id], stream);
      }
    });
  }
  return uploaded;
}

CUevent Transfers::download(std::size_t slot, std::uint64_t frame, CUevent computed, CUstream stream) {
  CUevent downloaded = nullptr;
  for (std::size_t i = 0; i < plan_.program.outputs.size(); ++i) {
    const TensorId id = plan_.program.outputs[i];
    if (buffers_.is_mapped(id) || plan_.program.tensors[id].role == Role::constant) continue;
    if (downloaded == nullptr) device_.cuStreamWaitEvent(stream, computed, 0U);
    const View& to = slots_[slot].outputs[i];
    downloaded = copy_timed(slots_[slot].downloads[i], id, stream, [&] {
      device_.cuMemcpyDtoHAsync(to.data, locate(id, slot, frame).address, extent_of(to), stream);
    });
  }
  return downloaded;
}

void Transfers::take(std::size_t slot, const std::vector<View>& inputs, const std::vector<View>& outputs,
                     CUstream stream) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const TensorId id = plan_.program.inputs[i];
    const auto overlaps = [&](const View& output) { return may_overlap(inputs[i], output); };
    // No kernel may write what it reads, so a frame that is replaced by its own result is copied first.
    placed_[id] = std::ranges::any_of(outputs, overlaps) ? Placement{} : in_place(id, inputs[i]);
    if (placed_[id].address != 0 || inputs[i].rows == 0) continue;
    copy_timed(slots_[slot].uploads[i], id, stream,
               [&] { copy_on_device(id, inputs[i], locate(id, slot, 0), Direction::in, stream); });
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const TensorId id = plan_.program.outputs[i];
    if (buffers_.is_movable(id)) placed_[id] = in_place(id, outputs[i]);
  }
}

void Transfers::deliver(std::size_t slot, std::uint64_t frame, const std::vector<View>& outputs, CUstream stream) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const TensorId id = plan_.program.outputs[i];
    if (std::exchange(placed_[id], {}).address != 0) continue;
    copy_timed(slots_[slot].downloads[i], id, stream,
               [&] { copy_on_device(id, outputs[i], locate(id, slot, frame), Direction::out, stream); });
  }
}

void Transfers::add_times(std::size_t slot, const Timing& timing, FrameTimes& times) const {
  const auto add = [&](const std::vector<Copy>& copies, std::size_t step) {
    for (const Copy& copy : copies) {
      times.steps[step++] =
          copy.has_run ? std::optional(timing.time_of(copy.events, times.needs_starts)) : std::nullopt;
    }
  };
  add(slots_[slot].uploads, 0);
  add(slots_[slot].downloads, plan_.first_download_step());
}

}  // namespace pipeline_runtime::cuda
