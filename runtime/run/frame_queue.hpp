#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "runtime/run/recorder.hpp"

namespace pipeline_runtime {

/// The frames in flight: which slot each takes, and when the slot is free again. Any thread may call it.
class FrameQueue {
 public:
  using Tensors = std::shared_ptr<const std::vector<TensorInfo>>;

  /// A frame that has left the queue. Unless it was lost to a failure, it holds its slot until `release`.
  struct Ended {
    Status status = Status::idle;
    std::size_t slot = 0;
    std::uint64_t stamp = 0;
  };

  FrameQueue(Plan& plan, Backend& backend, const Logger& log);

  Status submit(const Frame& frame) noexcept;
  Status enqueue(const std::vector<View>& given_inputs, const std::vector<View>& given_outputs, Stream stream) noexcept;
  /// Waits for the oldest frame, if there is one.
  Ended wait() noexcept;
  bool ready() noexcept;
  void release(std::size_t slot) noexcept;
  [[nodiscard]] bool is_empty();

  /// Calls `deliver` for each frame, on this thread, until the queue is closed and empty.
  void serve(const std::function<void(const Ended&)>& deliver);
  /// From now on `submit` may wait for that thread to make room.
  void expect_server(std::thread::id server);
  [[nodiscard]] bool has_server();
  /// Refuses further frames, lets `serve` return, and waits for the enqueued frames.
  void close() noexcept;

  /// Runs `change` after one frame's launch and before the next one's. `next_outputs` describe the frames from then on.
  void between_frames(const std::function<void()>& change, Tensors next_outputs = nullptr);
  /// Ends the pipeline with the exception being handled.
  Status fail() noexcept;

  [[nodiscard]] const char* error() const noexcept;
  [[nodiscard]] Tensors current_outputs();
  [[nodiscard]] Report report();
  /// Of a held slot.
  [[nodiscard]] const std::vector<View>& views_in(std::size_t slot) const;
  [[nodiscard]] const std::vector<TensorInfo>& tensors_in(std::size_t slot) const { return *slots_[slot].tensors; }
  [[nodiscard]] bool has_bad_parameters(std::size_t slot) const { return slots_[slot].has_bad_parameters; }

  const std::vector<TensorInfo> inputs;
  const std::vector<TensorInfo> outputs;

 private:
  struct Slot {
    bool is_taken = false;
    bool has_outputs = false;
    std::uint64_t stamp = 0;
    Clock::time_point submitted;
    Tensors tensors;
    std::vector<View> outputs;
    bool has_bad_parameters = false;
  };

  /// Slots, the oldest first.
  class Ring {
   public:
    explicit Ring(std::size_t capacity) : slots_(capacity) {}

    [[nodiscard]] bool is_empty() const { return first_ == end_; }
    [[nodiscard]] std::size_t oldest() const { return slots_[first_ % slots_.size()]; }
    [[nodiscard]] std::size_t newest() const { return slots_[(end_ - 1) % slots_.size()]; }
    void push(std::size_t slot) { slots_[end_++ % slots_.size()] = slot; }
    void pop() { ++first_; }

   private:
    std::vector<std::size_t> slots_;
    std::uint64_t first_ = 0;
    std::uint64_t end_ = 0;
  };

  enum class Wait : std::uint8_t { for_none, for_all };

  template <class Call>
  Status guarded(Call&& call) noexcept;
  std::unique_lock<std::mutex> take_turn();
  std::optional<std::size_t> take_slot();
  [[nodiscard]] bool will_have_room() const;
  void retire_enqueued(Wait wait);
  void take_outputs(std::size_t slot);
  bool fails_a_check(std::size_t slot);
  Status check_inputs(const Frame& frame) const;
  Status refuse_as_full() const;
  void give_caution(const std::vector<View>& views, const std::vector<TensorInfo>& tensors);

  Plan& plan_;
  Backend& backend_;
  const Logger& log_;

  // A turn is the right to launch, and guards these.
  std::mutex next_in_line_;
  std::mutex turn_;
  std::atomic<std::thread::id> launcher_;  ///< The thread that is inside the back end, and so maybe inside a step.
  bool has_inputs_ = false;                ///< A frame without views has some to reuse.
  bool has_cautioned_ = false;
  std::vector<View> last_inputs_;
  Ring enqueued_;
  FrameTimes enqueued_times_;
  std::atomic<bool> has_enqueued_ = false;

  // One thread waits at a time.
  std::mutex waiting_;
  FrameTimes times_;

  // This one is only ever held for a moment, and is the last to be locked.
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Slot> slots_;
  Ring running_;
  Tensors next_outputs_;
  Recorder recorder_;
  std::optional<std::thread::id> server_;
  bool is_delivering_ = false;
  bool is_closed_ = false;
  std::array<char, 1024> failure_{};  ///< Written once, before `has_failed_`.
  std::atomic<bool> has_failed_ = false;
  std::atomic<std::uint64_t> bad_frames_ = 0;  ///< Those that failed a check of their parameters.
};

}  // namespace pipeline_runtime
