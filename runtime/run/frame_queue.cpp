#include "runtime/run/frame_queue.hpp"

#include <algorithm>
#include <cstdio>

#include "runtime/run/check_views.hpp"
#include "runtime/run/lists.hpp"
#include "runtime/run/refusal.hpp"

namespace pipeline_runtime {
namespace {

class Launching {
 public:
  explicit Launching(std::atomic<std::thread::id>& launcher) : launcher_(launcher) {
    launcher = std::this_thread::get_id();
  }
  Launching(const Launching&) = delete;
  Launching& operator=(const Launching&) = delete;
  ~Launching() { launcher_ = std::thread::id(); }

 private:
  std::atomic<std::thread::id>& launcher_;
};

Status refuse_as_closed() { return refuse(Status::failed, "the pipeline is being destroyed"); }

}  // namespace

FrameQueue::FrameQueue(Plan& plan, Backend& backend, const Logger& log)
    : inputs(plan.program.describe(plan.program.inputs)),
      outputs(plan.program.describe_outputs()),
      plan_(plan),
      backend_(backend),
      log_(log),
      last_inputs_(inputs.size()),
      enqueued_(plan.options.in_flight),
      enqueued_times_{std::vector<std::optional<StepTime>>(plan.step_count())},
      times_(enqueued_times_),
      slots_(plan.options.in_flight),
      running_(slots_.size()),
      next_outputs_(std::make_shared<std::vector<TensorInfo>>(outputs)),
      recorder_(plan) {
  for (Slot& slot : slots_) slot.outputs.resize(outputs.size());
}

template <class Call>
Status FrameQueue::guarded(Call&& call) noexcept {
  try {
    return call();
  } catch (...) {
    return fail();
  }
}

Status FrameQueue::fail() noexcept {
  {
    const std::lock_guard lock(mutex_);
    if (has_failed_) return Status::failed;  // The first cause is the one that matters.
    std::snprintf(failure_.data(), failure_.size(), "%s", current_exception_text());
    has_failed_ = true;
  }
  changed_.notify_all();
  try {
    if (log_) log_(LogLevel::error, failure_.data());
  } catch (...) {  // NOLINT(bugprone-empty-catch): the caller gets the message from `error` too
  }
  return Status::failed;
}

const char* FrameQueue::error() const noexcept { return has_failed_ ? failure_.data() : last_refusal.data(); }

/// A mutex alone is unfair: a thread that submits in a tight loop could keep `set` waiting for ever.
std::unique_lock<std::mutex> FrameQueue::take_turn() {
  if (launcher_ == std::this_thread::get_id()) throw Error("a custom step must not call its own pipeline");
  const std::lock_guard line(next_in_line_);
  return std::unique_lock(turn_);
}

std::optional<std::size_t> FrameQueue::take_slot() {
  const auto free = std::ranges::find(slots_, false, &Slot::is_taken);
  if (free == slots_.end()) return std::nullopt;
  free->is_taken = true;
  free->submitted = Clock::now();
  free->tensors = next_outputs_;
  return free - slots_.begin();
}

/// Only the callback can make room while the caller waits, and not if the results that it was given are all kept.
bool FrameQueue::will_have_room() const {
  const Options::WhenFull policy = plan_.options.when_full;
  return (policy == Options::WhenFull::automatic || policy == Options::WhenFull::wait) && server_ &&
         server_ != std::this_thread::get_id() && (!running_.is_empty() || is_delivering_);
}

Status FrameQueue::refuse_as_full() const {
  return refuse(Status::full, "all {} frames (runtime.in_flight) are running, or held as results", slots_.size());
}

/// Reused inputs may be the caller's memory, which the caller may have freed.
Status FrameQueue::check_inputs(const Frame& frame) const {
  return check_views(frame.inputs.empty() && has_inputs_ ? last_inputs_ : frame.inputs, inputs, "input", backend_,
                     Delivery::submitted);
}

/// Once in a pipeline's life. The caller has the turn.
void FrameQueue::give_caution(const std::vector<View>& views, const std::vector<TensorInfo>& tensors) {
  for (std::size_t i = 0; log_ && !has_cautioned_ && i < views.size(); ++i) {
    const char* caution = backend_.caution_about(views[i]);
    has_cautioned_ = caution != nullptr;
    if (has_cautioned_) log_(LogLevel::warning, fmt::format("'{}' {}", tensors[i].name, caution).c_str());
  }
}

Status FrameQueue::submit(const Frame& frame) noexcept {
  return guarded([&] {
    while (!has_failed_) {
      std::unique_lock turn = take_turn();
      if (const Status status = check_inputs(frame); status != Status::ok) return status;
      give_caution(frame.inputs, inputs);
      retire_enqueued(Wait::for_all);

      std::unique_lock lock(mutex_);
      if (has_failed_) break;
      if (is_closed_) return refuse_as_closed();
      if (const std::optional<std::size_t> slot = take_slot()) {
        slots_[*slot].has_outputs = frame.download;
        slots_[*slot].stamp = frame.stamp;
        lock.unlock();
        const Launching launching(launcher_);
        take_list_lengths(frame.inputs.empty() ? last_inputs_ : frame.inputs, plan_.program);
        backend_.launch(*slot, frame);
        for (std::size_t i = 0; i < frame.inputs.size(); ++i) (last_inputs_[i] = frame.inputs[i]).format = {};
        has_inputs_ = true;
        lock.lock();
        running_.push(*slot);
        changed_.notify_all();
        return Status::ok;
      }
      if (!will_have_room()) return refuse_as_full();
      turn.unlock();  // The callback may want a turn, to set a parameter.
      changed_.wait(lock);
    }
    return Status::failed;
  });
}

Status FrameQueue::enqueue(const std::vector<View>& given_inputs, const std::vector<View>& given_outputs,
                           Stream stream) noexcept {
  return guarded([&] {
    const std::unique_lock turn = take_turn();
    if (has_failed_) return Status::failed;
    Status status = check_views(given_inputs, inputs, "input", backend_, Delivery::enqueued);
    if (status == Status::ok) status = check_views(given_outputs, outputs, "output", backend_, Delivery::enqueued);
    if (status != Status::ok) return status;
    give_caution(given_inputs, inputs);
    give_caution(given_outputs, outputs);
    retire_enqueued(Wait::for_none);

    std::unique_lock lock(mutex_);
    if (is_closed_) return refuse_as_closed();
    if (!running_.is_empty()) return refuse(Status::full, "submitted frames are in flight; wait for them first");
    if (const std::optional<std::size_t> slot = take_slot()) {
      enqueued_.push(*slot);
    } else if (!enqueued_.is_empty()) {
      // The device orders this frame after the newest, so the two can share a slot. Only that one's times are lost.
      recorder_.add_untimed(Clock::now());
    } else {
      return refuse_as_full();
    }
    lock.unlock();
    has_enqueued_ = true;
    has_inputs_ = false;
    const Launching launching(launcher_);
    take_list_lengths(given_inputs, plan_.program);
    backend_.enqueue(enqueued_.newest(), given_inputs, given_outputs, stream);
    return Status::ok;
  });
}

/// Records the times of enqueued frames that have ended, and frees their slots. The caller has the turn.
void FrameQueue::retire_enqueued(Wait wait) {
  while (!enqueued_.is_empty() && (wait == Wait::for_all || backend_.is_done(enqueued_.oldest()))) {
    const std::size_t slot = enqueued_.oldest();
    enqueued_.pop();
    backend_.finish(slot, enqueued_times_);
    fails_a_check(slot);
    const std::lock_guard lock(mutex_);
    recorder_.add_enqueued(slots_[slot].submitted, enqueued_times_);
    enqueued_times_.needs_starts = recorder_.is_tracing();
    slots_[slot].is_taken = false;
  }
  has_enqueued_ = !enqueued_.is_empty();
}

/// Cuts each list to its length.
void FrameQueue::take_outputs(std::size_t slot) {
  const Program& program = plan_.program;
  const std::vector<View>& whole = backend_.outputs(slot);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    View& view = slots_[slot].outputs[i] = whole[i];
    const std::optional<TensorId>& count = program.tensors[program.outputs[i]].count;
    if (!count) continue;
    view.rows = std::min<std::size_t>(number_in(*count, program, whole), view.rows);
    if (view.rows == whole[i].rows) recorder_.add_full_list(i);
  }
}

/// Counts such a frame, and warns of the first.
bool FrameQueue::fails_a_check(std::size_t slot) {
  const Program& program = plan_.program;
  const std::int32_t check =
      program.failed_check ? number_in(*program.failed_check, program, backend_.outputs(slot)) : -1;
  if (check >= 0 && bad_frames_++ == 0 && log_) {
    log_(
        LogLevel::warning,
        fmt::format("a frame's tensor gives {} numbers that it cannot take, such as NaN; the report counts such frames "
                    "as bad_parameters",
                    quote(program.checks.at(check).key))
            .c_str());
  }
  return check >= 0;
}

// A failure does not stop this: the frames that were launched before it may still be whole.
FrameQueue::Ended FrameQueue::wait() noexcept {
  const std::lock_guard waiting(waiting_);
  std::unique_lock lock(mutex_);
  if (running_.is_empty()) return {has_failed_ ? Status::failed : refuse(Status::idle, "no frame is in flight")};
  const std::size_t slot = running_.oldest();
  times_.needs_starts = recorder_.is_tracing();
  lock.unlock();
  const Status status = guarded([&] {
    backend_.finish(slot, times_);
    slots_[slot].has_bad_parameters = fails_a_check(slot);
    return Status::ok;
  });
  lock.lock();
  if (status == Status::ok) recorder_.add(slots_[slot].submitted, times_);
  if (status == Status::ok && slots_[slot].has_outputs) take_outputs(slot);
  running_.pop();
  return {status, slot, slots_[slot].stamp};
}

bool FrameQueue::ready() noexcept {
  const std::unique_lock waiting(waiting_, std::try_to_lock);
  std::unique_lock lock(mutex_);
  if (!waiting.owns_lock() || running_.is_empty()) return false;
  const std::size_t slot = running_.oldest();
  lock.unlock();
  return guarded([&] { return backend_.is_done(slot) ? Status::ok : Status::idle; }) != Status::idle;
}

void FrameQueue::release(std::size_t slot) noexcept {
  const std::lock_guard lock(mutex_);
  slots_[slot].is_taken = false;
  changed_.notify_all();
}

bool FrameQueue::is_empty() {
  const std::lock_guard lock(mutex_);
  return running_.is_empty();
}

void FrameQueue::serve(const std::function<void(const Ended&)>& deliver) {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [&] { return is_closed_ || !running_.is_empty(); });
    if (running_.is_empty()) return;
    is_delivering_ = true;
    lock.unlock();
    guarded([&] {
      if (const Ended ended = wait(); ended.status != Status::idle) deliver(ended);
      return Status::ok;
    });
    lock.lock();
    is_delivering_ = false;
    changed_.notify_all();
  }
}

void FrameQueue::expect_server(std::thread::id server) {
  const std::lock_guard lock(mutex_);
  server_ = server;
}

bool FrameQueue::has_server() {
  const std::lock_guard lock(mutex_);
  return server_.has_value();
}

void FrameQueue::close() noexcept {
  guarded([&] {
    const std::unique_lock turn = take_turn();
    {
      const std::lock_guard lock(mutex_);
      is_closed_ = true;
    }
    changed_.notify_all();
    // Each is waited for, even after one has failed.
    while (!enqueued_.is_empty()) {
      guarded([&] {
        retire_enqueued(Wait::for_all);
        return Status::ok;
      });
    }
    return Status::ok;
  });
}

void FrameQueue::between_frames(const std::function<void()>& change, Tensors next_outputs) {
  const std::unique_lock turn = take_turn();
  change();
  const std::lock_guard lock(mutex_);
  if (next_outputs) next_outputs_ = std::move(next_outputs);
}

FrameQueue::Tensors FrameQueue::current_outputs() {
  const std::lock_guard lock(mutex_);
  return next_outputs_;
}

Report FrameQueue::report() {
  guarded([&] {
    if (has_enqueued_ && !has_failed_) between_frames([&] { retire_enqueued(Wait::for_none); });
    return Status::ok;
  });
  const std::lock_guard lock(mutex_);
  Report report = recorder_.report();
  report.bad_parameters = bad_frames_;
  return report;
}

const std::vector<View>& FrameQueue::views_in(std::size_t slot) const {
  static const std::vector<View> kNone;
  return slots_[slot].has_outputs ? slots_[slot].outputs : kNone;
}

}  // namespace pipeline_runtime
