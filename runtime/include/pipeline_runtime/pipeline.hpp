#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "pipeline_runtime/description.hpp"
#include "pipeline_runtime/error.hpp"
#include "pipeline_runtime/report.hpp"
#include "pipeline_runtime/tensor.hpp"

#pragma GCC visibility push(default)
namespace pipeline_runtime {

/// What a per-frame call returns. After anything but `ok`, Pipeline::error tells more.
enum class Status : std::uint8_t {
  ok,
  bad_frame,  ///< The views do not fit the inputs. The pipeline is unharmed.
  full,       ///< `in_flight` frames are running or held: wait for a result, and release it.
  idle,       ///< There is no frame to wait for.
  failed,     ///< The device or a custom step failed, and the pipeline is of no more use.
};

struct Frame {
  /// A view for each of Pipeline::inputs; or none, to compute on the last frame's inputs where they already are.
  /// Pinned or device memory may then be read again.
  std::vector<View> inputs;
  std::uint64_t stamp = 0;  ///< Comes back with the result.
  bool download = true;     ///< False leaves the outputs on the device, and the result has none.
};

/// A parameter that may change while the pipeline runs.
struct LiveParameter {
  std::string key;  ///< STAGE.PARAM, or STAGE.params.NAME for `expr`.
  std::string help;
  Shape shape;                 ///< Empty for one number.
  std::vector<double> values;  ///< Row by row.
};

/// The numbers are spdlog's.
enum class LogLevel : std::uint8_t { info = 2, warning = 3, error = 4 };
using Logger = std::function<void(LogLevel level, const char* message)>;

class Result;

/// A pipeline that is compiled, allocated and warm. Any thread may call it at any time, but not its own steps.
class Pipeline {
 public:
  /// The library never prints: what it has to say goes to `log`.
  explicit Pipeline(const Description& description, Logger log = {});
  Pipeline(Pipeline&&) noexcept;
  Pipeline& operator=(Pipeline&&) noexcept;
  /// Waits for the frames in flight, and calls back for them, unless it is the callback that destroys it.
  ~Pipeline();

  /// The inputs that a frame holds: all but the constant ones.
  [[nodiscard]] const std::vector<TensorInfo>& inputs() const;
  /// With their transforms and camera matrices as they were at load.
  [[nodiscard]] const std::vector<TensorInfo>& outputs() const;
  /// With those that the next frame will have.
  [[nodiscard]] std::vector<TensorInfo> current_outputs() const;

  /// A pinned buffer for an input, which uploads at the bus's full rate. It lives as long as the pipeline.
  [[nodiscard]] View allocate_input(std::size_t input);
  /// Pins memory of your own, so that views into it may say Memory::pinned. It stays pinned, and must stay
  /// allocated, until the pipeline and its results are destroyed. Several pipelines may pin the same buffer.
  void pin(void* data, std::size_t bytes);

  /// Starts a frame.
  [[nodiscard]] Status submit(const Frame& frame) noexcept;
  /// Releases what `result` held, and waits for the oldest frame in flight.
  [[nodiscard]] Status wait(Result& result) noexcept;
  /// Submits a frame and waits for it. No other may be in flight.
  [[nodiscard]] Status run(const Frame& frame, Result& result) noexcept;
  /// Whether `wait` would return at once with a result.
  [[nodiscard]] bool ready() noexcept;
  /// Has a thread of the pipeline's wait, in place of the caller, and call back for each frame in order: with `ok`,
  /// or with `failed` and only its stamp. `submit` then waits for the callback to make room, unless `when_full`
  /// drops. Call it once.
  void on_result(std::function<void(Status status, Result result)> callback);

  /// Runs a frame on your stream, after the work that is there and before all that follows, and returns at once.
  /// On CUDA the views are of device or pinned memory; on the CPU they are of host memory, and the frame is done on
  /// return. No submitted frame may be in flight.
  [[nodiscard]] Status enqueue(const std::vector<View>& inputs, const std::vector<View>& outputs,
                               Stream stream) noexcept;

  /// Why this thread's last call was refused, or why the pipeline failed.
  [[nodiscard]] const char* error() const noexcept;

  /// Changes a live parameter, whole, from the next frame on. A mistake throws ConfigError, and changes nothing.
  void set(const std::string& key, double value);
  /// A list, matrix or table keeps its shape, and is given row by row.
  void set(const std::string& key, const std::vector<double>& values);
  [[nodiscard]] std::vector<LiveParameter> live_parameters() const;
  /// Makes the next frame a first frame, for the stages that have state.
  void reset();

  /// Times each stage alone on these inputs, in an unfused copy of the pipeline, for StageReport::alone_us.
  void profile(const std::vector<View>& inputs);
  [[nodiscard]] Report report() const;

 private:
  friend class Result;
  struct [[gnu::visibility("hidden")]] State;

  std::shared_ptr<State> state_;
};

/// A finished frame. Its outputs stay valid, and it counts as in flight, until it is released or destroyed.
class Result {
 public:
  Result() = default;
  Result(Result&& other) noexcept;
  Result& operator=(Result&& other) noexcept;
  ~Result();

  /// A view of host memory for each of Pipeline::outputs.
  [[nodiscard]] const std::vector<View>& outputs() const noexcept;
  /// Pipeline::outputs, with the transforms and camera matrices that this frame had.
  [[nodiscard]] const std::vector<TensorInfo>& tensors() const noexcept;
  [[nodiscard]] std::uint64_t stamp() const noexcept { return stamp_; }
  /// Whether a tensor gave a parameter numbers that `set` would refuse, such as a pose with NaN in it.
  [[nodiscard]] bool has_bad_parameters() const noexcept;
  void release() noexcept;

 private:
  friend class Pipeline;

  std::shared_ptr<Pipeline::State> owner_;
  std::size_t slot_ = 0;
  std::uint64_t stamp_ = 0;
};

}  // namespace pipeline_runtime
#pragma GCC visibility pop
