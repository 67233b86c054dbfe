#include "platform/io/raw_camera.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/videodev2.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "platform/io/file.hpp"
#include "platform/io/raw_frame.hpp"
#include "runtime/tensor/format.hpp"

namespace pipeline_runtime::io {
namespace {

constexpr auto kCapture = V4L2_BUF_TYPE_VIDEO_CAPTURE;

/// Null for a code that GStreamer reads, or nobody.
const Format* format_of_code(std::uint32_t code) {
  if (code == V4L2_PIX_FMT_Z16) return find_format("depth16");
#define MOSAIC(NAME, PATTERN)                                                                                   \
  if (code == V4L2_PIX_FMT_S##NAME##10 || code == V4L2_PIX_FMT_S##NAME##12 || code == V4L2_PIX_FMT_S##NAME##16) \
    return find_format("bayer_" PATTERN "16");                                                                  \
  if (code == V4L2_PIX_FMT_S##NAME##10P) return find_format("bayer_" PATTERN "10p");                            \
  if (code == V4L2_PIX_FMT_S##NAME##12P) return find_format("bayer_" PATTERN "12p");
  MOSAIC(RGGB, "rggb")
  MOSAIC(BGGR, "bggr")
  MOSAIC(GBRG, "gbrg")
  MOSAIC(GRBG, "grbg")
#undef MOSAIC
  return nullptr;
}

/// The camera's first code for the input's format. An input with none gets one only if the camera has nothing else.
std::optional<std::uint32_t> code_for(int device, const InputDeclaration& input) {
  std::optional<std::uint32_t> chosen;
  for (v4l2_fmtdesc listed{.type = kCapture}; ioctl(device, VIDIOC_ENUM_FMT, &listed) == 0; ++listed.index) {
    const Format* format = format_of_code(listed.pixelformat);
    if (format == nullptr && input.format.empty()) return std::nullopt;
    if (!chosen && format != nullptr && (input.format.empty() || input.format == format->name))
      chosen = listed.pixelformat;
  }
  return chosen;
}

class RawCamera final : public Source {
 public:
  RawCamera(const InputDeclaration& input, const VideoOptions& options, File device, std::uint32_t code)
      : path_(input.source), options_(options), device_(std::move(device)), raw_(configure(input, code)) {
    is_sequence = is_live = has_times = true;
    compare_with(input, path_);
    v4l2_streamparm timing{.type = kCapture};
    const v4l2_fract& period = timing.parm.capture.timeperframe;
    if (ioctl(fileno(device_.get()), VIDIOC_G_PARM, &timing) == 0 && period.numerator > 0 && period.denominator > 0)
      rate = static_cast<double>(period.denominator) / period.numerator;
    map_buffers();
  }

  bool read(std::uint64_t /*frame*/, View& to) override {
    // Only now, so that no frame grows old while the pipeline is compiled.
    if (int type = kCapture; !std::exchange(is_streaming_, true)) call(VIDIOC_STREAMON, type, "start");
    std::optional<v4l2_buffer> newest = await_buffer();
    if (!newest) return false;
    const std::uint32_t first = first_number_.value_or(newest->sequence);
    first_number_ = first;
    for (std::size_t waiting = 1; !options_.holds_back && waiting < buffers_.size() && is_ready(0); ++waiting) {
      std::optional<v4l2_buffer> newer = take_buffer();
      if (!newer) break;
      call(VIDIOC_QBUF, *newest, "read");
      newest = newer;
    }
    raw_.copy(buffers_.at(newest->index).get(), to);
    const bool has_our_clock = (newest->flags & V4L2_BUF_FLAG_TIMESTAMP_MASK) == V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC;
    const Clock::time_point taken(std::chrono::seconds(newest->timestamp.tv_sec) +
                                  std::chrono::microseconds(newest->timestamp.tv_usec));
    // Some drivers count no frames, and some stamp them by another clock than they say.
    const bool is_plausible = has_our_clock && taken <= Clock::now() && Clock::now() - taken < std::chrono::seconds(1);
    arrival = {std::max<std::uint64_t>(newest->sequence - first, next_number_), is_plausible ? taken : Clock::now()};
    next_number_ = arrival.number + 1;
    time = unix_time_of(arrival.time);
    call(VIDIOC_QBUF, *newest, "read");
    return true;
  }

 private:
  template <class Argument>
  void call(unsigned long request, Argument& argument, std::string_view action) const {
    while (ioctl(fileno(device_.get()), request, &argument) != 0) {
      if (errno != EINTR) fail_with_errno(action, path_);
    }
  }

  RawFrame configure(const InputDeclaration& input, std::uint32_t code) {
    const Format& format = *format_of_code(code);
    v4l2_format mode{.type = kCapture};
    call(VIDIOC_G_FMT, mode, "set up");
    v4l2_pix_format& picture = mode.fmt.pix;
    if (input.width != 0) picture.width = input.width;
    if (input.width != 0) picture.height = input.height;
    picture.pixelformat = code;
    picture.bytesperline = 0;
    call(VIDIOC_S_FMT, mode, "set up");
    info = {input.name, format.type, format.shape(format.trim({picture.width, picture.height})),
            std::string(format.name)};
    if (picture.pixelformat != code || !shape_problem(info.shape).empty() ||
        (picture.bytesperline != 0 && picture.bytesperline < RawFrame(info, 0).row_bytes()))
      fail_on(path_,
              fmt::format("lists {}, and does not deliver it at {}x{}", format.name, picture.width, picture.height));
    return {info, picture.bytesperline};
  }

  void map_buffers() {
    v4l2_requestbuffers request{.count = 4, .type = kCapture, .memory = V4L2_MEMORY_MMAP};
    call(VIDIOC_REQBUFS, request, "set up");
    for (std::uint32_t index = 0; index < request.count; ++index) {
      v4l2_buffer buffer{.index = index, .type = kCapture, .memory = V4L2_MEMORY_MMAP};
      call(VIDIOC_QUERYBUF, buffer, "set up");
      if (buffer.length < raw_.least_bytes())
        fail_on(path_, "has buffers that are smaller than its format and size say");
      void* start = mmap(nullptr, buffer.length, PROT_READ, MAP_SHARED, fileno(device_.get()), buffer.m.offset);
      if (start == MAP_FAILED) fail_with_errno("map", path_);  // NOLINT(performance-no-int-to-ptr)
      buffers_.emplace_back(start, [bytes = buffer.length](void* mapped) { munmap(mapped, bytes); });
      call(VIDIOC_QBUF, buffer, "set up");
    }
  }

  [[nodiscard]] bool is_ready(int longest_ms) const {
    pollfd wanted{fileno(device_.get()), POLLIN, 0};
    return poll(&wanted, 1, longest_ms) > 0;
  }

  /// A frame that came damaged is lost, and so counts as dropped.
  std::optional<v4l2_buffer> take_buffer() {
    v4l2_buffer buffer{.type = kCapture, .memory = V4L2_MEMORY_MMAP};
    if (ioctl(fileno(device_.get()), VIDIOC_DQBUF, &buffer) != 0) {
      if (errno != EAGAIN && errno != EINTR) fail_with_errno("read", path_);
      return std::nullopt;
    }
    if ((buffer.flags & V4L2_BUF_FLAG_ERROR) == 0 && buffer.bytesused >= raw_.least_bytes()) return buffer;
    call(VIDIOC_QBUF, buffer, "read");
    return std::nullopt;
  }

  std::optional<v4l2_buffer> await_buffer() {
    for (const auto deadline = Clock::now() + options_.timeout; !is_cancelled();) {
      if (const auto buffer = is_ready(kLongestNap.count()) ? take_buffer() : std::nullopt) return buffer;
      if (Clock::now() > deadline)
        fail_on(path_, fmt::format("gave no whole frame for {:g} s; check the camera and its cable, or raise --timeout",
                                   options_.timeout.count()));
    }
    return std::nullopt;
  }

  std::string path_;
  VideoOptions options_;
  File device_;  ///< Closing it stops the stream.
  RawFrame raw_;
  std::vector<std::shared_ptr<void>> buffers_;
  bool is_streaming_ = false;
  std::optional<std::uint32_t> first_number_;
  std::uint64_t next_number_ = 0;
};

}  // namespace

std::unique_ptr<Source> open_raw_camera(const InputDeclaration& input, const VideoOptions& options) {
  return pointing_at_declaration(input, [&]() -> std::unique_ptr<Source> {
    const int number = ::open(input.source.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC);
    File device(number >= 0 ? fdopen(number, "r+") : nullptr);
    if (!device) fail_with_errno("read", input.source);
    const std::optional<std::uint32_t> code = code_for(number, input);
    return code ? std::make_unique<RawCamera>(input, options, std::move(device), *code) : nullptr;
  });
}

}  // namespace pipeline_runtime::io
