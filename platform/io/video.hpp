// Video files, cameras and `gst:` pipelines. Only pipeline-run and the Python module link these, so the library needs
// no GStreamer.
#pragma once

#include "platform/io/source.hpp"

namespace pipeline_runtime::io {

struct VideoOptions {
  std::chrono::duration<double> timeout;  ///< The longest wait for a frame.
  bool holds_back = false;                ///< A live source is made to wait until its last frame has been read.
  bool keeps_yuv = false;                 ///< 8-bit YUV for an RGB input is left for the pipeline to convert.
};

/// Waits for the first frame, which tells what the source holds. Throws a ConfigError that points at the declaration.
std::unique_ptr<Source> open_video(const InputDeclaration& input, const VideoOptions& options);

/// Takes the pictures of an `.mp4`, `.mkv` or `gst:` output. Failures throw an Error that names it.
class VideoWriter {
 public:
  VideoWriter() = default;
  VideoWriter(const VideoWriter&) = delete;
  VideoWriter& operator=(const VideoWriter&) = delete;
  virtual ~VideoWriter() = default;

  /// A number that is passed over leaves a gap in time.
  virtual void write(std::uint64_t frame, const View& samples) = 0;
  /// Waits for the encoder, and completes the file.
  virtual void finish() = 0;

  std::vector<std::string> files;    ///< All that it writes.
  std::vector<std::string> notices;  ///< What the user should know.
};

/// The output is one that a Sink has accepted as a video. It touches no file before the first frame.
std::unique_ptr<VideoWriter> open_video_writer(const std::string& path, const TensorInfo& output, double rate,
                                               std::chrono::duration<double> timeout);

/// As in "GStreamer 1.20.3", or that this build has none.
std::string video_support();

}  // namespace pipeline_runtime::io
