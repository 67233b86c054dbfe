#pragma once

#include <cstdint>
#include <span>

#include "platform/cuda/device/buffers.hpp"
#include "platform/cuda/device/timing.hpp"

namespace pipeline_runtime::cuda {

/// Brings a frame's inputs to where kernels find them, and takes its outputs away. A view that kernels can use as it
/// is stays where it is. The device's context must be current for every call.
class Transfers {
 public:
  Transfers(const Device& device, const Plan& plan, const Buffers& buffers, CUfunction copy_rows);

  /// For the frame that is being launched.
  [[nodiscard]] Location locate(TensorId tensor, std::size_t slot, std::uint64_t frame) const;
  [[nodiscard]] Location locate_second_plane(TensorId input, std::size_t slot) const;
  /// Whether only the kernels' versions for any rows can use it there.
  [[nodiscard]] bool has_bare_rows(TensorId tensor) const { return placed_[tensor].is_bare; }
  void begin(std::size_t slot);

  // Of a submitted frame. Each returns the event after its last copy, or null if it needed none.
  CUevent upload(std::size_t slot, const std::vector<View>& inputs, CUstream stream);
  CUevent download(std::size_t slot, std::uint64_t frame, CUevent computed, CUstream stream);
  [[nodiscard]] const std::vector<View>& outputs(std::size_t slot) const { return slots_[slot].outputs; }

  // Of an enqueued one, before and after its kernels.
  void take(std::size_t slot, const std::vector<View>& inputs, const std::vector<View>& outputs, CUstream stream);
  void deliver(std::size_t slot, std::uint64_t frame, const std::vector<View>& outputs, CUstream stream);

  /// Writes the times of a finished frame's copies.
  void add_times(std::size_t slot, const Timing& timing, FrameTimes& times) const;

 private:
  struct Copy {
    Interval events;
    bool has_run = false;  ///< For the frame in the slot.
  };
  struct Slot {
    std::vector<Copy> uploads;
    std::vector<Copy> downloads;
    std::vector<View> outputs;
  };
  /// Where a frame's tensor is. No address, unless an input or a caller's output is there.
  struct Placement : Location {
    bool is_bare = false;
    Location second_plane;  ///< If it lies apart.
  };
  enum class Direction : std::uint8_t { in, out };

  template <class Enqueue>
  CUevent copy_timed(Copy& copy, TensorId tensor, CUstream stream, Enqueue enqueue);
  /// Where kernels can use a view as it is; no address if they cannot.
  [[nodiscard]] Placement in_place(TensorId tensor, const View& view) const;
  [[nodiscard]] Placement as_bare_rows(const View& view, Type type) const;
  void copy_on_device(TensorId tensor, const View& view, Location own, Direction direction, CUstream stream) const;

  const Device& device_;
  const Plan& plan_;
  const Buffers& buffers_;
  CUfunction copy_rows_;
  std::vector<Slot> slots_;
  // By tensor.
  std::vector<Layout> layouts_;
  std::vector<Placement> placed_;
  std::vector<std::string> subjects_;
};

}  // namespace pipeline_runtime::cuda
