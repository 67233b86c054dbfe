#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pipeline_runtime/description.hpp"
#include "pipeline_runtime/error.hpp"
#include "platform/io/arrival.hpp"
#include "runtime/support/words.hpp"
#include "runtime/support/yuv.hpp"

namespace pipeline_runtime::io {

/// How often a wait looks up to see whether it should go on.
inline constexpr std::chrono::milliseconds kLongestNap(50);

struct HeldFrame {
  Time time{};
  Arrival arrival;
  std::function<void(View& to)> fill;
};

/// Where an input's frames come from.
class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// Fills `to` with a frame, counted from 0 and below `frames`. False at the end of a stream.
  /// A list's view has room for its capacity, whatever its `rows` say, and those become the frame's length.
  /// The frames of a source that is no sequence may be read at the same time.
  virtual bool read(std::uint64_t frame, View& to) = 0;
  /// Starts a stream again, if it can be.
  virtual bool rewind() { return false; }
  /// Like `read`, for a source that `has_times`, but the caller decides later whether it wants the samples.
  /// Nothing past the last frame.
  virtual std::optional<HeldFrame> hold(std::uint64_t frame);
  /// Any thread may call it, to end a stream that is being waited for.
  virtual void cancel() { is_cancelled_ = true; }
  [[nodiscard]] bool is_cancelled() const { return is_cancelled_; }

  TensorInfo info;
  /// After this many frames it repeats. Unknown for a stream, which must be read in order.
  std::optional<std::uint64_t> frames;
  bool is_sequence = false;  ///< It has an end to run to, unlike a still or the pattern.
  bool is_live = false;      ///< Its frames come at their own pace, whether or not they are read.
  bool has_times = false;
  bool is_topic = false;             ///< Of a recording.
  bool follows = false;              ///< It gives the partner of another source's frame, and so has no end of its own.
  std::optional<Time> time;          ///< Of the frame last read.
  Arrival arrival;                   ///< Of the frame last read from a live source.
  std::optional<double> rate;        ///< Frames a second, where it tells.
  std::optional<YuvCoding> coding;   ///< Of YUV frames, where the source has a say in it.
  std::string converted_to;          ///< The input's format, where the pipeline is to make that of these frames.
  std::string calibration;           ///< In YAML, where the source has one and the input none.
  std::vector<std::string> files;    ///< All that it reads.
  std::vector<std::string> notices;  ///< What the user should know of how it differs from the declaration.

 protected:
  /// Refuses an `info` that contradicts the declaration, or gives notice of one that replaces it.
  void compare_with(const InputDeclaration& input, const std::string& path);

 private:
  std::atomic<bool> is_cancelled_ = false;
};

using Sources = std::vector<std::unique_ptr<Source>>;
/// Tells the user of something that is no error.
using Notify = std::function<void(const std::string& notice)>;

bool is_camera(const std::string& source);
inline bool is_gst(const std::string& source) { return source.starts_with("gst:"); }
bool is_rtsp(const std::string& source);
/// Whether the source is a video file, a camera, an RTSP stream or a GStreamer pipeline, and so one for `open_video`.
bool is_video(const std::string& source);

/// Throws a ConfigError that points at the declaration.
std::unique_ptr<Source> open_source(const InputDeclaration& input);

template <class Work>
auto pointing_at_declaration(const InputDeclaration& input, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    throw ConfigError(without_passwords(input.place + ": input '" + input.name + "': " + error.what()));
  }
}

}  // namespace pipeline_runtime::io
