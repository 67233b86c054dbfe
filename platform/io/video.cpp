#include "platform/io/video.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <utility>

#include "platform/io/capture.hpp"
#include "platform/io/color_tags.hpp"
#include "platform/io/file.hpp"
#include "platform/io/raw_frame.hpp"
#include "platform/io/v4l2.hpp"
#include "platform/io/video_frame.hpp"
#include "platform/io/y4m.hpp"
#include "runtime/support/yuv.hpp"
#include "runtime/tensor/array.hpp"

namespace pipeline_runtime::io {
namespace {

bool is_y4m(const std::string& source) { return !is_gst(source) && !is_rtsp(source) && ending_of(source) == ".y4m"; }

void set_rank(const char* element, guint rank) {
  if (const Gst<GstPluginFeature> found{gst_registry_lookup_feature(gst_registry_get(), element)})
    gst_plugin_feature_set_rank(found.get(), rank);
}

/// The elements that deliver a source's frames, in whatever format.
std::string origin_of(const std::string& source) {
  if (is_gst(source)) {
    // A description that was written for OpenCV ends in an appsink of its own.
    const std::size_t last = source.rfind('!');
    const std::size_t word = last == std::string::npos ? last : source.find_first_not_of(" \t\n", last + 1);
    return source.substr(4, word != std::string::npos && source.compare(word, 7, "appsink") == 0 ? last - 4 : -1);
  }
  if (is_camera(source)) return "v4l2src device=" + quoted_property(source);
  if (is_y4m(source)) return "appsrc name=supplied format=time";
  // A Jetson's decoders leave their frames in memory that only its own converter reads.
  for (const char* decoder : {"nvv4l2decoder", "nvjpegdec"}) set_rank(decoder, GST_RANK_NONE);
  set_rank("avdec_vp9", GST_RANK_PRIMARY + 1);  // vp9dec passes over the stream's colour tags.
  // By default rtspsrc holds each frame back for two seconds.
  if (is_rtsp(source))
    return fmt::format("rtspsrc location={} latency=100 ! application/x-rtp,media=video ! decodebin",
                       quoted_property(source));
  return fmt::format("filesrc location={} ! decodebin", quoted_property(source));
}

/// Asks for the input's size and format where there is a choice, and takes any that can be converted.
std::string request_for(const InputDeclaration& input) {
  const Format* format = find_format(input.format);
  if (format != nullptr && gst_spelling(*format).empty())
    fail_on(input.source, fmt::format("cannot deliver {}; pipe raw frames into the source '-'", input.format));
  const bool is_bayer = format != nullptr && format->family == Format::Family::bayer;
  const bool is_depth = format != nullptr && format->family == Format::Family::depth;
  const std::string best = fmt::format("video/x-{},format={}", is_bayer ? "bayer" : "raw",
                                       format != nullptr ? gst_spelling(*format) : "{RGB,GRAY8,GRAY16_LE}");
  const std::string other = is_bayer ? best : is_depth ? "video/x-raw,format=GRAY16_BE" : "video/x-raw";
  std::string caps = best + ";" + other;
  if (input.width != 0)
    caps = fmt::format("{0},width={2},height={3};{1},width={2},height={3};{4}", best, other, input.width, input.height,
                       caps);
  return fmt::format("capsfilter name=requested caps=\"{}\"", caps);
}

/// The size of what enters a description's last element, which scales if it can and is asked to.
std::optional<Size> size_before_last_element(GstElement* pipeline) {
  const Gst<GstPad> ours(gst_element_get_static_pad(element_named(pipeline, "requested").get(), "sink"));
  const Gst<GstPad> theirs(gst_pad_get_peer(ours.get()));
  const Gst<GstElement> last(theirs ? gst_pad_get_parent_element(theirs.get()) : nullptr);
  const Gst<GstPad> entry(last ? gst_element_get_static_pad(last.get(), "sink") : nullptr);
  const Gst<GstCaps> caps(entry ? gst_pad_get_current_caps(entry.get()) : nullptr);
  const GstStructure* fields = caps ? gst_caps_get_structure(caps.get(), 0) : nullptr;
  if (fields == nullptr || gst_structure_has_name(fields, "video/x-raw") == 0) return std::nullopt;
  return size_in(fields);
}

std::optional<Time> place_in_stream(GstSample* sample) {
  if (gst_sample_get_segment(sample)->format != GST_FORMAT_TIME) return std::nullopt;
  const GstClockTime place = gst_segment_to_stream_time(gst_sample_get_segment(sample), GST_FORMAT_TIME,
                                                        GST_BUFFER_PTS(gst_sample_get_buffer(sample)));
  return GST_CLOCK_TIME_IS_VALID(place) ? std::optional(Time(place)) : std::nullopt;
}

class Video final : public Source {
 public:
  Video(const InputDeclaration& input, const VideoOptions& options)
      : input_(input),
        options_(options),
        is_file_(!is_gst(input.source) && !is_camera(input.source) && !is_rtsp(input.source)),
        name_(is_file_ ? (std::filesystem::path(input.folder) / input.source).string() : input.source) {
    // For a plainer message than GStreamer's.
    if (is_file_ && !is_y4m(name_)) open_for_reading(name_);
    start_gstreamer();
    elements_ = origin_of(name_) + " ! " + request_for(input);
    start();
    if (!await_frame()) fail_on(name_, "holds no frames");
    is_sequence = has_times = true;
    is_live = capture_->is_live();
    files = is_file_ ? std::vector{name_} : locations_in(capture_->pipeline(), GST_ELEMENT_FLAG_SOURCE);
    adopt_first_frame();
  }

  bool read(std::uint64_t frame, View& to) override {
    if (!first_number_) {
      if (options_.holds_back) capture_->hold_back();
      // A camera's frames count from now: those that came while the pipeline was compiled were not dropped.
      if (is_live) capture_->mailbox().take(frame_);
      first_number_ = frame_.arrival.number;
    } else if (!await_frame()) {
      return false;
    }
    const Gst<GstSample> sample = std::move(frame_.sample);
    if (const Size size = size_in(caps_of(sample.get())); size != size_) {
      fail_on(name_, fmt::format("changes from {}x{} to {}x{} in frame {}; all frames must be alike", size_.width,
                                 size_.height, size.width, size.height, frame));
    }
    arrival = {frame_.arrival.number - *first_number_, frame_.arrival.time};
    time = is_live ? unix_time_of(arrival.time) : place_in_stream(sample.get());
    const VideoFrame delivered(sample.get(), bayer_pitch_, name_);
    const YuvCoding colors = coding.value_or(coding_of(color_tags_of(sample.get())));
    if (!orientation_.turns()) {
      delivered.convert(*format_, colors, to);
      return true;
    }
    delivered.convert(format_->has_two_chroma_planes() ? *find_format("nv12") : *format_, colors, as_stored_.view());
    turn_into(to);
    return true;
  }

  bool rewind() override {
    if (is_file_) start();
    return is_file_;
  }

 private:
  void start() { capture_ = std::make_unique<Capture>(elements_, name_, is_y4m(name_) ? y4m_frames(name_) : nullptr); }

  bool await_frame() {
    const auto deadline = Clock::now() + options_.timeout;
    while (!capture_->mailbox().await(kLongestNap)) {
      if (is_cancelled()) return false;
      if (Clock::now() < deadline) continue;
      fail_on(name_, fmt::format("gave no frame for {:g} s; {}, or raise --timeout", options_.timeout.count(),
                                 capture_->is_live() ? "check the camera and its cable"
                                                     : "check that it is not cut off or damaged"));
    }
    return capture_->mailbox().take(frame_);
  }

  void adopt_first_frame() {
    GstSample* sample = frame_.sample.get();
    bayer_pitch_ = bayer_camera_pitch(capture_->pipeline());
    const VideoFrame first(sample, bayer_pitch_, name_);
    format_ = input_.format.empty() ? &first.natural_format() : find_format(input_.format);
    size_ = size_in(caps_of(sample));
    if (rate_of(sample) > 0) rate = rate_of(sample);
    if (frame_.orientation.turns()) adopt_rotation();
    info = {input_.name, format_->type, format_->shape(orientation_.shown(format_->trim(size_))),
            std::string(format_->name)};
    compare_with(input_, name_);

    const std::optional<Size> unscaled = size_before_last_element(capture_->pipeline());
    if (unscaled && *unscaled != size_ && size_ == Size{input_.width, input_.height}) {
      notices.push_back(
          fmt::format("input '{}' is scaled from {}x{} by its source's last element; give the size in "
                      "the caps before that, if the camera has it",
                      input_.name, unscaled->width, unscaled->height));
    }
    const ColorTags tags = first.is_yuv() ? color_tags_of(sample) : ColorTags{};
    if (options_.keeps_yuv) keep_yuv(first.own_yuv_format());
    if (format_->is_yuv()) coding = coding_of(tags);
    if (first.is_yuv()) tell_of_colors(tags);
  }

  void keep_yuv(const Format* own) {
    if (own == nullptr || format_->family != Format::Family::color ||
        (orientation_.turns() && own->family == Format::Family::packed_yuv))
      return;
    converted_to = std::exchange(info.format, own->name);
    format_ = own;
    info.shape = own->shape(orientation_.shown(size_));
    if (orientation_.turns()) as_stored_ = Array(own->type, own->shape(size_));
  }

  void adopt_rotation() {
    if (!input_.upright) return notices.push_back(rotation_notice(input_.name, name_));
    if (format_->family == Format::Family::bayer || format_->family == Format::Family::packed_yuv)
      refuse_to_turn(name_, *format_);
    orientation_ = frame_.orientation;
    as_stored_ = Array(format_->type, format_->shape(format_->trim(size_)));
  }

  void turn_into(const View& to) const {
    const View from = as_stored_.view();
    if (format_->family != Format::Family::planar_yuv)
      return turn_plane(from, to, format_->channels * size_of(format_->type), orientation_);
    const auto thirds = [](const View& view, std::size_t first, std::size_t count) {
      return View{row_of(view, static_cast<std::int64_t>(view.rows / 3 * first)), view.rows / 3 * count, view.row_bytes,
                  view.pitch};
    };
    turn_plane(thirds(from, 0, 2), thirds(to, 0, 2), 1, orientation_);
    turn_plane(thirds(from, 2, 1), thirds(to, 2, 1), 2, orientation_);
    if (format_->has_two_chroma_planes()) separate_chroma(to);
  }

  /// What the input declares, or else the tags, or else BT.601 limited.
  [[nodiscard]] YuvCoding coding_of(const ColorTags& tags) const {
    YuvCoding colors = declared_coding(input_);
    if (!input_.has_color_space) colors.space = tags.space.value_or(colors.space);
    if (!input_.has_color_range) colors.full_range = tags.full_range.value_or(colors.full_range);
    return colors;
  }

  void tell_of_colors(const ColorTags& tags) {
    constexpr std::int64_t kTallestStandardPicture = 576;
    const YuvCoding used = coding_of(tags);
    const YuvCoding tagged = {tags.space.value_or(used.space), tags.full_range.value_or(used.full_range)};
    if (tagged != used) {
      notices.push_back(
          fmt::format("input '{}' is declared otherwise than '{}' is tagged, which may give wrong colours; "
                      "the tags say color_space: {}, color_range: {}",
                      input_.name, name_, tagged.space_name(), tagged.range_name()));
    }
    // GStreamer drops the name of a matrix that it lacks, such as BT.2020's for constant luminance.
    const bool may_be_other = size_.height > kTallestStandardPicture || tags.has_bt2020_primaries;
    if (!tags.space && !input_.has_color_space && may_be_other && format_->family != Format::Family::gray) {
      notices.push_back(
          fmt::format("input '{}' is read as BT.601, as ffmpeg and OpenCV would, since '{}' names no "
                      "colour space that is known; to choose, give it a YUV format and 'color_space'",
                      input_.name, name_));
    }
    if (tags.is_hdr) {
      notices.push_back(fmt::format("input '{}' keeps the HDR levels of '{}', which look pale with no tone mapping",
                                    input_.name, name_));
    }
  }

  InputDeclaration input_;
  VideoOptions options_;
  bool is_file_;
  std::string name_;
  std::string elements_;
  std::unique_ptr<Capture> capture_;
  Capture::Frame frame_;
  const Format* format_ = nullptr;
  Size size_;
  int bayer_pitch_ = 0;
  Orientation orientation_;  ///< As far as it is applied.
  Array as_stored_;
  std::optional<std::uint64_t> first_number_;
};

}  // namespace

std::unique_ptr<Source> open_video(const InputDeclaration& input, const VideoOptions& options) {
  return pointing_at_declaration(input, [&] { return std::make_unique<Video>(input, options); });
}

std::string video_support() { return Gst<gchar>(gst_version_string()).get(); }

}  // namespace pipeline_runtime::io
