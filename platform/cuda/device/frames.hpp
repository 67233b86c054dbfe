#pragma once

#include <cstdint>
#include <map>

#include "platform/cuda/device/launcher.hpp"
#include "platform/cuda/device/transfers.hpp"

namespace pipeline_runtime::cuda {

/// Moves frames through three streams, so that one uploads while another computes and a third downloads; or through
/// the caller's one. The device's context must be current for every call, and for making and destroying this.
class Frames {
 public:
  Frames(const Device& device, const Plan& plan);
  Frames(const Frames&) = delete;
  Frames& operator=(const Frames&) = delete;
  ~Frames();

  /// Runs every slot once, so that the first real frame is as fast as the rest, and then resets the state.
  void warm_up();
  void launch(std::size_t slot, const Frame& frame);
  void enqueue(std::size_t slot, const std::vector<View>& inputs, const std::vector<View>& outputs, CUstream stream);
  [[nodiscard]] bool is_done(std::size_t slot) const;
  void finish(std::size_t slot, FrameTimes& times);

  /// Fills a live table's pinned copy, once the last upload from there has ended.
  void stage_table(TensorId tensor, const Array& contents);
  void upload_table(TensorId tensor);
  void reset();

  Buffers& buffers() { return buffers_; }
  [[nodiscard]] std::size_t pinned_bytes() const;
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
  [[nodiscard]] const std::vector<View>& outputs(std::size_t slot) const { return transfers_.outputs(slot); }
  /// After a failure, the stages that were running; failing that, all of them.
  [[nodiscard]] std::string suspects() const;

 private:
  struct Slot {
    Owned<CUevent> computed;
    CUevent done = nullptr;
  };
  struct Table {
    PinnedMemory staged;
    Owned<CUevent> uploaded;
  };

  void add_slot();
  void choose_launcher();
  void drain() const;
  void bind(std::size_t slot);
  template <class Enqueue>
  void between_frames(CUevent done, Enqueue enqueue);
  [[nodiscard]] std::size_t timer_of(std::size_t slot, std::size_t kernel) const {
    return slot * modules_.kernels.size() + kernel;
  }

  const Device& device_;
  const Plan& plan_;
  Buffers buffers_;
  Modules modules_;
  Owned<CUstream> upload_stream_;
  Owned<CUstream> compute_stream_;
  Owned<CUstream> download_stream_;
  Timing timing_;
  Transfers transfers_;
  std::map<std::size_t, Step> steps_;  ///< By kernel.
  std::vector<std::string> warnings_;
  std::map<TensorId, Table> tables_;
  Owned<CUevent> was_reset_;
  std::vector<Slot> slots_;
  Calls calls_;
  std::unique_ptr<Launcher> launcher_;
  CUevent last_ = nullptr;  ///< After the last frame's kernels, or the change that followed them, on whichever stream.
  bool has_reused_inputs_ = false;
  std::uint64_t frames_ = 0;
};

}  // namespace pipeline_runtime::cuda
