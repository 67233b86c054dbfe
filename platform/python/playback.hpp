// A pipeline file's own sources, for `Pipeline.play`.
#pragma once

#include <set>
#include <tuple>

#include "platform/io/matching.hpp"
#include "platform/io/player.hpp"

namespace pipeline_runtime::python {

/// A copy that knows what the library would not find by itself: a video's size and colours, and a bag's calibration.
/// The inputs that were `told` what they are, and videos that are declared in full, are left as they are.
Description with_sources(Description description, const std::set<std::string>& told, const io::Notify& notify);

class Playback {
 public:
  /// Throws a ConfigError unless the sources hold what the pipeline was `built` for.
  Playback(const Description& description, const std::vector<TensorInfo>& built, std::optional<std::uint64_t> frames,
           const io::Notify& notify);

  /// A frame's number, its time in nanoseconds, and the rows that each of its inputs has.
  using Read = std::tuple<std::uint64_t, std::optional<std::int64_t>, std::vector<std::size_t>>;
  /// Fills a view for each input. Nothing at the end.
  std::optional<Read> read(std::vector<View> views);
  [[nodiscard]] bool has_camera() const { return player_->has_camera(); }
  [[nodiscard]] std::optional<std::uint64_t> unmatched() const;

 private:
  io::Unmatched unmatched_;
  std::unique_ptr<io::Player> player_;
  std::uint64_t next_ = 0;
};

}  // namespace pipeline_runtime::python
