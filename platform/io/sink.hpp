#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "pipeline_runtime/tensor.hpp"
#include "platform/io/arrival.hpp"
#include "platform/io/file.hpp"
#include "platform/io/numbered_path.hpp"

namespace pipeline_runtime::io {

/// Writes an output's frames to a path, in the form that its ending names.
class Sink {
 public:
  /// Throws an Error if the tensor cannot be written that way. It touches no file yet.
  Sink(TensorInfo tensor, std::string path);

  /// Otherwise only the last frame is to be written.
  [[nodiscard]] bool takes_every_frame() const { return appends_ || numbering_.has_value(); }
  [[nodiscard]] bool is_numbered() const { return numbering_.has_value(); }
  /// Its frames are not for `write`: a VideoWriter takes them.
  [[nodiscard]] bool is_video() const { return ending_ == ".mp4" || ending_ == ".mkv" || ending_ == "gst:"; }
  void check_writable() const;
  /// The bytes that `write` would write.
  [[nodiscard]] std::string encode(std::uint64_t frame, std::optional<Time> time, const View& view) const;
  void write(std::uint64_t frame, std::optional<Time> time, const View& samples);

 private:
  [[nodiscard]] std::string path_of(std::uint64_t frame) const;
  void check_picture() const;

  TensorInfo tensor_;
  std::string path_;
  std::string ending_;
  std::optional<NumberedPath> numbering_;
  bool appends_ = false;
  File file_;
};

}  // namespace pipeline_runtime::io
