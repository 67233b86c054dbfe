// From a frame as GStreamer delivers it to one in an input's format.
#pragma once

#include <gst/video/video.h>

#include "platform/io/gstreamer.hpp"
#include "runtime/support/yuv.hpp"
#include "runtime/tensor/format.hpp"

namespace pipeline_runtime::io {

/// GStreamer's name for a format, or nothing if it has none.
std::string_view gst_spelling(const Format& format);
Size size_in(const GstStructure* caps);
/// Lays planar frames out as files hold them, whereas GStreamer pads each row to four bytes.
void remove_padding(GstVideoInfo& info);

/// A sample whose bytes can be read.
class VideoFrame {
 public:
  /// `bayer_pitch` counts for a mosaic whose buffer does not tell it, unless it is 0.
  VideoFrame(GstSample* sample, int bayer_pitch, const std::string& name);

  [[nodiscard]] bool is_yuv() const { return GST_VIDEO_INFO_IS_YUV(&frame_.info); }
  /// What an input that declares no format gets.
  [[nodiscard]] const Format& natural_format() const;
  /// Our format for the same samples, if they are YUV that `color` reads as `convert` does. Otherwise null.
  [[nodiscard]] const Format* own_yuv_format() const;
  /// `coding` is that of the YUV on either side. YUV becomes RGB as by `color`, and grey from black to white.
  void convert(const Format& format, YuvCoding coding, const View& to) const;

 private:
  struct Unmapper {
    GstBuffer* buffer;
    void operator()(GstMapInfo* bytes) const { gst_buffer_unmap(buffer, bytes); }
  };

  void copy(const Format& format, const View& to) const;
  void copy_planes(const Format& format, const View& to) const;
  void decode_yuv(const Format& format, YuvCoding coding, const View& to) const;
  void repack(const Format& format, YuvCoding coding, const View& to) const;

  GstMapInfo bytes_{};
  std::unique_ptr<GstMapInfo, Unmapper> mapping_;
  GstVideoFrame frame_{};
  bool is_bayer_;
};

}  // namespace pipeline_runtime::io
