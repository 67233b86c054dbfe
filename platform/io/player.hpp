// Playing a pipeline file's own sources, for pipeline-run and for Python.
#pragma once

#include <span>

#include "platform/io/source.hpp"
#include "platform/io/video.hpp"

namespace pipeline_runtime::io {

/// Any source, videos and cameras among them. Throws a ConfigError that points at the declaration.
std::unique_ptr<Source> open_any_source(const InputDeclaration& input, const VideoOptions& options);
/// Tells the description what a source holds.
void describe_source(Description& description, const Source& source);

/// How many frames the sources have for a run. Nothing if only the end of a stream tells, unless `ignores_streams`.
std::optional<std::uint64_t> frames_in(const Sources& sources, bool ignores_streams = false);
/// The time of the frames last read: that of the first sequence that has one, or else of a still.
std::optional<Time> time_of(const Sources& sources);

/// Reads the frames of several sequences that go together by position.
class Player {
 public:
  /// With no `count`, it goes on until every sequence has ended once.
  Player(Sources from, std::optional<std::uint64_t> count, Notify notify);

  /// Fills the views of the sources that are sequences. False at the end.
  /// `arrival` brings the frame's number, which a camera raises by the frames that it lost.
  bool read(Arrival& arrival, std::span<View> views);
  [[nodiscard]] bool has_camera() const { return camera_.has_value(); }

  const Sources sources;

 private:
  struct Progress {
    std::uint64_t next_in_stream = 0;
    bool has_ended = false;
    bool has_repeated = false;
  };

  bool read_input(std::size_t input, std::uint64_t number, View& to);
  bool read_camera(Source& camera, std::uint64_t number, View& to) const;
  void warn_of_repeats();
  [[nodiscard]] bool is_past_the_end(std::uint64_t number) const;

  std::optional<std::uint64_t> count_;
  Notify notify_;
  std::vector<Progress> progress_;
  std::optional<std::size_t> camera_;  ///< The first live input, which numbers the frames.
  bool has_warned_ = false;
};

}  // namespace pipeline_runtime::io
