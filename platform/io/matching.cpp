#include "platform/io/matching.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

namespace pipeline_runtime::io {
namespace {

constexpr double kUsualSyncMs = 20;

/// A sequence, and the few of its frames that lie around the time in question.
class Track {
 public:
  explicit Track(std::unique_ptr<Source> from) : source(std::move(from)) {}

  std::optional<HeldFrame> next() {
    std::optional<HeldFrame> frame = has_ended ? std::nullopt : source->hold(read_++);
    has_ended = !frame;
    return frame;
  }

  /// Of two that are as near, the earlier. Null if there is no frame at all.
  const HeldFrame* nearest(Time time) {
    constexpr std::size_t kMostHeld = 5;
    while (!has_passed(time)) {
      std::optional<HeldFrame> frame = next();
      if (!frame) break;
      held_.push_back(std::move(*frame));
      if (held_.size() > kMostHeld) held_.pop_front();
    }
    const auto found = std::ranges::min_element(
        held_, {}, [&](const HeldFrame& frame) { return std::pair(std::chrono::abs(frame.time - time), frame.time); });
    return found != held_.end() ? &*found : nullptr;
  }

  bool rewind() {
    held_.clear();
    read_ = 0;
    has_ended = !source->frames && !source->rewind();
    return !has_ended;
  }

  std::unique_ptr<Source> source;
  HeldFrame chosen;
  bool has_ended = false;

 private:
  [[nodiscard]] bool has_passed(Time time) const {
    // Waiting for a camera's next frame would delay this one, and within half a period none can be nearer.
    const std::chrono::duration<double> half_period(source->rate ? 0.5 / *source->rate : 0);
    if (source->is_live) return !held_.empty() && time - held_.back().time <= half_period;
    // Two, since stamps may be a little out of order.
    return held_.size() >= 2 && held_.back().time >= time && held_.rbegin()[1].time >= time;
  }

  std::deque<HeldFrame> held_;
  std::uint64_t read_ = 0;
};

/// Streams through the sequences, so that neither the time to the first frame nor memory grows with their length.
struct Matcher {
  /// Chooses the next frame of each track. False at the end of the first.
  bool advance() {
    if (std::exchange(is_ahead, false)) return true;
    while (std::optional<HeldFrame> leading = tracks[0].next()) {
      if (latest && leading->time <= *latest) warn_of_clock();
      latest = leading->time;
      tracks[0].chosen = std::move(*leading);
      const auto has_partner = [&](Track& track) { return choose_partner(track); };
      if (std::all_of(tracks.begin() + 1, tracks.end(), has_partner)) {
        misses_in_a_row = 0;
        return true;
      }
      const auto has_stopped = [](const Track& track) { return track.source->is_live && track.has_ended; };
      if (tracks[0].source->is_cancelled()) return false;
      if (const auto found = std::ranges::find_if(tracks, has_stopped); found != tracks.end()) {
        stopped = &*found;
        return true;
      }
      ++unmatched;
      // Cameras never end, so they would seem to hang.
      constexpr std::uint64_t kMostMisses = 300;
      if (++misses_in_a_row == kMostMisses && tracks[0].source->is_live) refuse("of the last 300 frames");
    }
    return false;
  }

  /// Drivers that leave their stamps at zero would get the same partner for every frame.
  void warn_of_clock() {
    if (std::exchange(has_warned, true)) return;
    Source& first = *tracks[0].source;
    first.notices.push_back(
        fmt::format("the times of input '{}' stand still or go back, so its frames may get wrong partners, or none",
                    first.info.name));
  }

  bool choose_partner(Track& track) const {
    const Time time = tracks[0].chosen.time;
    const HeldFrame* partner = track.nearest(time);
    if (partner == nullptr ||
        std::chrono::duration<double, std::milli>(std::chrono::abs(partner->time - time)).count() > most_ms)
      return false;
    track.chosen = *partner;
    return true;
  }

  [[noreturn]] void refuse(std::string_view frames) const {
    throw ConfigError(fmt::format("runtime.sync_ms: none {} of input '{}' has all its partners within {} ms; raise it",
                                  frames, tracks[0].source->info.name, most_ms));
  }

  std::deque<Track> tracks;
  double most_ms = 0;
  bool is_ahead = false;  ///< The frames that are chosen have not been read yet.
  /// A camera whose end leaves the chosen frames incomplete. Its own `read` fails, so that the message names it.
  const Track* stopped = nullptr;
  std::optional<Time> latest;
  bool has_warned = false;
  std::uint64_t misses_in_a_row = 0;
  std::atomic<std::uint64_t> unmatched = 0;
};

/// One track's chosen frames. Reading the first track moves all of them on.
class Matched final : public Source {
 public:
  Matched(std::shared_ptr<Matcher> matcher, std::size_t track)
      : matcher_(std::move(matcher)), track_(matcher_->tracks[track]) {
    const Source& own = *track_.source;
    info = own.info;
    is_sequence = has_times = true;
    is_live = own.is_live;
    follows = track > 0;
    rate = own.rate;
    coding = own.coding;
    files = own.files;
  }

  bool read(std::uint64_t /*frame*/, View& to) override {
    const bool is_there = follows ? matcher_->stopped != &track_ : matcher_->advance();
    if (is_there && matcher_->stopped == nullptr) track_.chosen.fill(to);
    time = track_.chosen.time;
    // A frame that was skipped here is not one that the camera lost.
    if (is_live && !follows && is_there)
      arrival = {track_.chosen.arrival.number - matcher_->unmatched, track_.chosen.arrival.time};
    for (std::string& notice : std::exchange(track_.source->notices, {})) notices.push_back(std::move(notice));
    return is_there;
  }

  bool rewind() override {
    matcher_->latest.reset();
    return std::ranges::all_of(matcher_->tracks, &Track::rewind);
  }

  void cancel() override {
    Source::cancel();
    track_.source->cancel();
  }

 private:
  std::shared_ptr<Matcher> matcher_;
  Track& track_;
};

void warn_of_unequal_lengths(const Sources& sources, const Notify& notify) {
  std::map<std::uint64_t, std::string> by_length;
  for (const auto& source : sources) {
    if (source->is_sequence && source->frames) by_length.emplace(*source->frames, source->info.name);
  }
  if (by_length.size() < 2) return;
  notify(fmt::format(
      "input '{}' has {} frame(s), and '{}' has {}; they are paired by position and the shorter starts again, unless "
      "runtime.sync_ms matches them by the times in their names",
      by_length.begin()->second, by_length.begin()->first, by_length.rbegin()->second, by_length.rbegin()->first));
}

void require_times(const Source& source, const Source& first) {
  if (!source.has_times) {
    throw ConfigError(
        fmt::format("runtime.sync_ms: input '{}' has no times; it must be a topic, a video, a camera, or "
                    "files whose names are Unix times, as 1403636579.76.png is",
                    source.info.name));
  }
  if (source.is_live != first.is_live) {
    throw ConfigError(
        fmt::format("runtime.sync_ms: of inputs '{}' and '{}', only one is a camera, so their times cannot be compared",
                    first.info.name, source.info.name));
  }
}

}  // namespace

Unmatched pair_sequences(Sources& sources, std::optional<double> sync_ms, const Notify& notify) {
  std::vector<std::size_t> timed;
  for (std::size_t index = 0; index < sources.size(); ++index) {
    if (sync_ms ? sources[index]->is_sequence : sources[index]->is_topic) timed.push_back(index);
  }
  if (!sync_ms) warn_of_unequal_lengths(sources, notify);
  if (timed.size() < 2) return sync_ms || !timed.empty() ? std::make_shared<std::atomic<std::uint64_t>>(0) : nullptr;

  for (const std::size_t index : timed) require_times(*sources[index], *sources[timed[0]]);
  const auto matcher = std::make_shared<Matcher>();
  matcher->most_ms = sync_ms.value_or(kUsualSyncMs);
  for (const std::size_t index : timed) {
    matcher->tracks.emplace_back(std::move(sources[index]));
    sources[index] = std::make_unique<Matched>(matcher, matcher->tracks.size() - 1);
  }
  if (!sources[timed[0]]->is_live) {
    if (!matcher->advance()) matcher->refuse("of the frames");
    matcher->is_ahead = true;
  }
  return {matcher, &matcher->unmatched};
}

}  // namespace pipeline_runtime::io
