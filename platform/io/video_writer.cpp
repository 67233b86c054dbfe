#include <fmt/core.h>
#include <gst/app/gstappsrc.h>
#include <gst/video/video.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "platform/io/gstreamer.hpp"
#include "platform/io/picture.hpp"
#include "platform/io/video.hpp"
#include "runtime/support/yuv.hpp"

namespace pipeline_runtime::io {
namespace {

constexpr const char* kEntry = "appsrc name=pipeline_run format=time";

GstClockTime segment_start(GstPad* pad) {
  GstEvent* event = gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0);
  if (event == nullptr) return 0;
  GstSegment segment;
  gst_event_copy_segment(event, &segment);
  gst_event_unref(event);
  return segment.start;
}

/// The encoders of gst-libav 1.22.0 give every frame one time, centuries away. This restores the times that went in.
void mend_timestamps(GstElement* element) {
  if (!kind_of(element).starts_with("avenc_") || !GST_IS_VIDEO_ENCODER(element)) return;
  using Times = std::deque<GstClockTime>;
  auto* times = new Times;
  g_object_set_data_full(G_OBJECT(element), "times", times, [](gpointer held) { delete static_cast<Times*>(held); });
  const auto note = [](GstPad* /*pad*/, GstPadProbeInfo* probe, gpointer held) {
    static_cast<Times*>(held)->push_back(GST_BUFFER_PTS(gst_pad_probe_info_get_buffer(probe)));
    return GST_PAD_PROBE_OK;
  };
  const auto mend = [](GstPad* pad, GstPadProbeInfo* probe, gpointer held) {
    auto& waiting = *static_cast<Times*>(held);
    if (waiting.empty()) return GST_PAD_PROBE_OK;
    if (GstBuffer* frame = gst_pad_probe_info_get_buffer(probe); GST_BUFFER_PTS(frame) > INT64_MAX / 2) {
      GST_PAD_PROBE_INFO_DATA(probe) = frame = gst_buffer_make_writable(frame);
      GST_BUFFER_DTS(frame) = GST_BUFFER_PTS(frame) = waiting.front() + segment_start(pad);
    }
    waiting.pop_front();
    return GST_PAD_PROBE_OK;
  };
  gst_pad_add_probe(GST_VIDEO_ENCODER(element)->sinkpad, GST_PAD_PROBE_TYPE_BUFFER, note, times, nullptr);
  gst_pad_add_probe(GST_VIDEO_ENCODER(element)->srcpad, GST_PAD_PROBE_TYPE_BUFFER, mend, times, nullptr);
}

/// A pipeline that starts with an appsrc.
class Outlet {
 public:
  Outlet(const std::string& description, std::string name, std::chrono::duration<double> timeout)
      : name_(std::move(name)),
        timeout_(timeout),
        pipeline_(parse_pipeline(description, name_)),
        entry_(element_named(pipeline_.get(), "pipeline_run")),
        bus_(gst_element_get_bus(pipeline_.get())) {
    for_each_element(pipeline_.get(), mend_timestamps);
  }
  Outlet(const Outlet&) = delete;
  Outlet& operator=(const Outlet&) = delete;
  ~Outlet() { stop_pipeline(std::move(pipeline_)); }

  [[nodiscard]] std::vector<std::string> files() const { return locations_in(pipeline_.get(), GST_ELEMENT_FLAG_SINK); }

  void start(GstVideoInfo frames) {
    gst_app_src_set_caps(source(), Gst<GstCaps>(gst_video_info_to_caps(&frames)).get());
    if (gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE) return;
    listen(0);
    fail_on(name_, "failed: it did not start");
  }

  /// Waits while a frame is queued, so that a slow encoder holds the run up instead of filling the memory.
  void push(Gst<GstBuffer> frame) {
    listen(0);
    await([&] { return gst_app_src_get_current_level_bytes(source()) <= gst_buffer_get_size(frame.get()); });
    gst_app_src_push_buffer(source(), frame.release());
  }

  void finish() {
    gst_app_src_end_of_stream(source());
    await([&] { return has_ended_; });
  }

 private:
  [[nodiscard]] GstAppSrc* source() const { return GST_APP_SRC(entry_.get()); }

  void listen(GstClockTime longest) {
    while (const Gst<GstMessage> message{gst_bus_timed_pop(bus_.get(), std::exchange(longest, 0))}) {
      if (GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_ERROR) fail_on(name_, "failed: " + cause_in(message.get()));
      has_ended_ = has_ended_ || GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_EOS;
    }
  }

  void await(const std::function<bool()>& is_done) {
    for (const auto deadline = Clock::now() + timeout_; !is_done(); listen(GST_MSECOND)) {
      if (has_ended_) fail_on(name_, "has ended, and takes no more frames");
      if (Clock::now() > deadline)
        fail_on(name_,
                fmt::format("took no frame for {:g} s; check its elements, or raise --timeout", timeout_.count()));
    }
  }

  std::string name_;
  std::chrono::duration<double> timeout_;
  Gst<GstElement> pipeline_;
  Gst<GstElement> entry_;
  Gst<GstBus> bus_;
  bool has_ended_ = false;
};

/// Repeats the last row and column where a side is odd.
void fill_i420(const Array& picture, const GstVideoInfo& info, std::uint8_t* bytes) {
  constexpr int kBits = 16;
  const YuvCoding coding;
  const auto fixed = [](double real) { return static_cast<int>(std::lround(std::ldexp(real, kBits))); };
  const std::array shares = {coding.red_share(), coding.green_share(), coding.blue_share()};
  std::array<std::array<int, 3>, 3> weights{};
  for (std::size_t c = 0; c < 3; ++c) {
    weights[0][c] = fixed(coding.luma_gain() * shares[c]);
    weights[1][c] = fixed(coding.chroma_gain() * ((c == 2 ? 1 : 0) - shares[c]) / (2 - 2 * shares[2]) / 4);
    weights[2][c] = fixed(coding.chroma_gain() * ((c == 0 ? 1 : 0) - shares[c]) / (2 - 2 * shares[0]) / 4);
  }
  const auto put = [&](int plane, std::int64_t x, std::int64_t y, const std::array<int, 3>& rgb, int zero) {
    const int sum = weights[plane][0] * rgb[0] + weights[plane][1] * rgb[1] + weights[plane][2] * rgb[2];
    bytes[info.offset[plane] + y * info.stride[plane] + x] = zero + ((sum + (1 << (kBits - 1))) >> kBits);
  };
  const std::int64_t channels = channels_of(picture);
  const std::int64_t next = channels == 1 ? 0 : 1;
  const std::int64_t last_x = picture.shape()[1] - 1;
  for (std::int64_t y = 0; y < info.height; y += 2) {
    const std::array rows = {picture_row(picture, y), picture_row(picture, std::min(y + 1, picture.shape()[0] - 1))};
    for (std::int64_t x = 0; x < info.width; x += 2) {
      std::array<int, 3> sum{};
      for (int corner = 0; corner < 4; ++corner) {
        const unsigned char* pixel = rows[corner / 2] + std::min(x + corner % 2, last_x) * channels;
        const std::array<int, 3> rgb = {pixel[0], pixel[next], pixel[2 * next]};
        put(0, x + corner % 2, y + corner / 2, rgb, coding.black());
        for (std::size_t c = 0; c < 3; ++c) sum[c] += rgb[c];
      }
      for (const int plane : {1, 2}) put(plane, x / 2, y / 2, sum, 128);
    }
  }
}

class GstWriter final : public VideoWriter {
 public:
  GstWriter(const std::string& path, const TensorInfo& output, double rate, std::chrono::duration<double> timeout)
      : path_(path), output_(output), timeout_(timeout) {
    start_gstreamer();
    is_gst(path) ? prepare_description(output.shape) : prepare_file(output.shape);
    // MPEG-4 counts time in at most 65,535 parts of a second.
    gst_util_double_to_fraction(std::clamp(rate, 1e-3, 1e3), &info_.fps_n, &info_.fps_d);
    if (info_.fps_n > UINT16_MAX) gst_util_double_to_fraction(std::round(rate * 50) / 50, &info_.fps_n, &info_.fps_d);
    if (!is_gst(path)) encoder_ = find_encoder();
  }

  // A run that fails leaves a file that plays, too.
  ~GstWriter() override {
    try {
      finish();
    } catch (const std::exception&) {
      return;  // The run's own failure is the one to report.
    }
  }

  void write(std::uint64_t frame, const View& samples) override {
    const Array held(output_.type, output_.shape, samples);
    const Array picture = in_true_colors(held, output_, std::min<std::int64_t>(channels_of(held), 3));
    if (!std::exchange(is_running_, false)) start();
    outlet_->push(buffer_of(frame, picture));
    is_running_ = true;
  }

  void finish() override {
    if (std::exchange(is_running_, false)) outlet_->finish();
  }

 private:
  /// The description gets the picture's own samples, unless it needs others.
  void prepare_description(const Shape& picture) {
    gst_video_info_set_format(&info_,
                              picture.size() == 2 || picture[2] == 1 ? GST_VIDEO_FORMAT_GRAY8 : GST_VIDEO_FORMAT_RGB,
                              picture[1], picture[0]);
    std::string elements = path_.substr(std::min(path_.find_first_not_of(" \t\n", 4), path_.size()));
    // One that was written for OpenCV starts with an appsrc of its own.
    if (elements.starts_with("appsrc")) elements.erase(0, elements.find('!') + 1);
    outlet_ = std::make_unique<Outlet>(fmt::format("{} ! videoconvert ! {}", kEntry, elements), path_, timeout_);
    files = outlet_->files();
  }

  /// BT.601, since that is also what a reader that ignores tags takes it for.
  void prepare_file(const Shape& picture) {
    gst_video_info_set_format(&info_, GST_VIDEO_FORMAT_I420, round_up(picture[1], 2), round_up(picture[0], 2));
    info_.colorimetry = {GST_VIDEO_COLOR_RANGE_16_235, GST_VIDEO_COLOR_MATRIX_BT601, GST_VIDEO_TRANSFER_BT709,
                         GST_VIDEO_COLOR_PRIMARIES_BT709};
    info_.chroma_site = GST_VIDEO_CHROMA_SITE_JPEG;
    files = {path_};
    if (info_.width == picture[1] && info_.height == picture[0]) return;
    notices.push_back(fmt::format("'{}' is {}x{}, with its last row or column repeated, since video needs even sides",
                                  path_, info_.width, info_.height));
  }

  [[nodiscard]] const char* muxer() const { return ending_of(path_) == ".mp4" ? "mp4mux" : "matroskamux"; }

  /// Tries each on a frame: an Orin Nano has the plugin for an encoder that it lacks, and each has limits on sizes.
  [[nodiscard]] std::string find_encoder() const {
    constexpr double kBitsPerPixel = 0.25;
    const int bitrate =
        static_cast<int>(std::clamp(kBitsPerPixel * info_.width * info_.height * info_.fps_n / info_.fps_d, 1e6, 1e8));
    const std::array<std::string, 4> encoders = {
        fmt::format("nvvidconv ! video/x-raw(memory:NVMM) ! nvv4l2h264enc bitrate={} ! h264parse", bitrate),
        "x264enc speed-preset=veryfast tune=zerolatency pass=quant quantizer=18",
        fmt::format("openh264enc bitrate={} ! h264parse", bitrate), "avenc_mpeg4 pass=quant quantizer=2"};
    std::string cause;
    for (const std::string& encoder : encoders) {
      try {
        Outlet trial(fmt::format("{} ! {} ! {} ! fakesink", kEntry, encoder, muxer()), path_, timeout_);
        trial.start(info_);
        trial.push(buffer_of(0, Array(Type::u8, {info_.height, info_.width})));
        trial.finish();
        return encoder;
      } catch (const Error& error) {
        cause = error.what();
      }
    }
    throw Error(fmt::format("no encoder takes {}x{} frames: {}", info_.width, info_.height, cause));
  }

  void start() {
    if (!is_gst(path_)) {
      open_for_writing(path_);  // It makes missing folders, and its message is plainer.
      outlet_ = std::make_unique<Outlet>(
          fmt::format("{} ! {} ! {} ! filesink location={}", kEntry, encoder_, muxer(), quoted_property(path_)), path_,
          timeout_);
    }
    outlet_->start(info_);
  }

  [[nodiscard]] Gst<GstBuffer> buffer_of(std::uint64_t frame, const Array& picture) const {
    Gst<GstBuffer> buffer(gst_buffer_new_allocate(nullptr, info_.size, nullptr));
    GstMapInfo bytes{};
    gst_buffer_map(buffer.get(), &bytes, GST_MAP_WRITE);
    std::fill_n(bytes.data, bytes.size, 0);
    if (GST_VIDEO_INFO_IS_YUV(&info_)) {
      fill_i420(picture, info_, bytes.data);
    } else {
      const View from = picture.view();
      copy_rows(from, {bytes.data, from.rows, from.row_bytes, static_cast<std::size_t>(info_.stride[0])});
    }
    gst_buffer_unmap(buffer.get(), &bytes);
    const auto time_of = [&](std::uint64_t number) {
      return gst_util_uint64_scale(number, GST_SECOND * info_.fps_d, info_.fps_n);
    };
    GST_BUFFER_PTS(buffer.get()) = time_of(frame);
    GST_BUFFER_DURATION(buffer.get()) = time_of(frame + 1) - time_of(frame);
    return buffer;
  }

  std::string path_;
  TensorInfo output_;
  std::chrono::duration<double> timeout_;
  GstVideoInfo info_{};
  std::string encoder_;
  std::unique_ptr<Outlet> outlet_;
  bool is_running_ = false;  ///< It has taken a frame, and has not failed.
};

}  // namespace

std::unique_ptr<VideoWriter> open_video_writer(const std::string& path, const TensorInfo& output, double rate,
                                               std::chrono::duration<double> timeout) {
  return std::make_unique<GstWriter>(path, output, rate, timeout);
}

}  // namespace pipeline_runtime::io
