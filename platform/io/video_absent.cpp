// Takes the place of the video reader and writer where there is no GStreamer to build them with.
#include "platform/io/file.hpp"
#include "platform/io/video.hpp"

namespace pipeline_runtime::io {

std::unique_ptr<Source> open_video(const InputDeclaration& input, const VideoOptions& /*options*/) {
  return pointing_at_declaration(input, [&]() -> std::unique_ptr<Source> {
    fail_on(input.source,
            "needs GStreamer, and this build has none; install libgstreamer-plugins-base1.0-dev and build again, or "
            "pipe raw frames into the source '-'");
  });
}

std::unique_ptr<VideoWriter> open_video_writer(const std::string& path, const TensorInfo& /*output*/, double /*rate*/,
                                               std::chrono::duration<double> /*timeout*/) {
  fail_on(path,
          "needs GStreamer, and this build has none; install libgstreamer-plugins-base1.0-dev and build again, or pipe "
          "raw frames out through '-'");
}

std::string video_support() { return "none; this build has no GStreamer"; }

}  // namespace pipeline_runtime::io
