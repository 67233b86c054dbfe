#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "pipeline_runtime/pipeline.hpp"
#include "runtime/tensor/array.hpp"

namespace pipeline_runtime {

using Clock = std::chrono::steady_clock;

inline double microseconds(Clock::duration duration) {
  return std::chrono::duration<double, std::micro>(duration).count();
}

/// There is no device to run on, as opposed to one that failed.
class BackendUnavailable : public Error {
 public:
  using Error::Error;
};

/// What the exception being handled says. Users' code may throw anything.
inline const char* current_exception_text() noexcept {
  try {
    throw;
  } catch (const std::exception& failure) {
    return failure.what();
  } catch (...) {
    return "it threw something that is no std::exception";
  }
}

/// How a frame reaches a back end.
enum class Delivery : std::uint8_t { submitted, enqueued };

struct StepTime {
  double start_us = 0;  ///< Since the back end was opened.
  double duration_us = 0;
};

struct FrameTimes {
  std::vector<std::optional<StepTime>> steps;  ///< Nothing for a copy that was not needed.
  Clock::time_point readable;                  ///< When the results could be read.
  bool needs_starts = true;                    ///< Whether the caller will look at `start_us`.
};

/// Runs a Plan, which outlives it. Each frame in flight has a slot. Failures throw an Error that names the stage.
/// One thread may wait for a slot while another launches. Each launch reads Program::parameters as they are then.
class Backend {
 public:
  struct Info {
    std::string name;
    std::string device;
    std::size_t device_bytes = 0;
    std::size_t pinned_bytes = 0;
    std::vector<std::string> warnings{};
  };

  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  [[nodiscard]] virtual Info info() const = 0;
  /// Host memory that it reads at full speed.
  virtual View allocate(const Layout& layout) = 0;
  virtual void pin(void* data, std::size_t bytes) = 0;
  /// Why it cannot use a view's memory, as in "is ..."; null if it can.
  [[nodiscard]] virtual const char* objection_to(const View& view, Delivery delivery) const = 0;
  /// What makes a view that it can use dangerous, likewise; null if nothing does.
  [[nodiscard]] virtual const char* caution_about(const View& /*view*/) const { return nullptr; }

  /// Starts a frame in a free slot. Frames end in the order that they start.
  virtual void launch(std::size_t slot, const Frame& frame) = 0;
  /// Likewise, but the slot may also be that of the last frame that was enqueued.
  virtual void enqueue(std::size_t slot, const std::vector<View>& inputs, const std::vector<View>& outputs,
                       Stream stream) = 0;
  virtual bool is_done(std::size_t slot) = 0;
  /// Waits for a slot's frame.
  virtual void finish(std::size_t slot, FrameTimes& times) = 0;
  /// On the host, from `finish` until the slot's next launch. Program::failed_check is there even without a download.
  [[nodiscard]] virtual const std::vector<View>& outputs(std::size_t slot) const = 0;

  /// Does the slow part of replacing a live table, beside any other call. The result does the rest, between frames.
  virtual std::function<void()> prepare_table(std::int64_t tensor, const Array& contents) = 0;
  /// Puts the state back as it was before the first frame.
  virtual void reset() = 0;
};

}  // namespace pipeline_runtime
