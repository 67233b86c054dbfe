#include "platform/io/player.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "platform/io/raw_camera.hpp"

namespace pipeline_runtime::io {

std::unique_ptr<Source> open_any_source(const InputDeclaration& input, const VideoOptions& options) {
  if (!is_video(input.source) || !input.columns.empty()) return open_source(input);
  std::unique_ptr<Source> camera = is_camera(input.source) ? open_raw_camera(input, options) : nullptr;
  return camera ? std::move(camera) : open_video(input, options);
}

void describe_source(Description& description, const Source& source) {
  const std::string& name = source.info.name;
  source.converted_to.empty() ? description.set_input(source.info)
                              : description.set_converted_input(source.info, source.converted_to);
  if (!source.calibration.empty()) description.set(name + ".calibration", source.calibration);
  if (!source.coding) return;
  description.set(name + ".color_space", std::string(source.coding->space_name()));
  description.set(name + ".color_range", std::string(source.coding->range_name()));
}

std::optional<std::uint64_t> frames_in(const Sources& sources, bool ignores_streams) {
  constexpr std::uint64_t kFramesOfAStill = 100;
  std::uint64_t longest = 0;
  for (const auto& source : sources) {
    if (!source->frames && !ignores_streams) return std::nullopt;
    if (source->is_sequence) longest = std::max(longest, source->frames.value_or(0));
  }
  return longest > 0 ? longest : kFramesOfAStill;
}

std::optional<Time> time_of(const Sources& sources) {
  for (const bool is_sequence : {true, false}) {
    for (const auto& source : sources) {
      if (source->is_sequence == is_sequence && source->time) return source->time;
    }
  }
  return std::nullopt;
}

Player::Player(Sources from, std::optional<std::uint64_t> count, Notify notify)
    : sources(std::move(from)), count_(count), notify_(std::move(notify)), progress_(sources.size()) {
  for (std::size_t index = 0; index < sources.size() && !camera_; ++index) {
    if (sources[index]->is_live) camera_ = index;
  }
}

bool Player::read(Arrival& arrival, std::span<View> views) {
  if (is_past_the_end(arrival.number)) return false;
  if (camera_) {
    if (!read_camera(*sources[*camera_], arrival.number, views[*camera_])) return false;
    arrival = sources[*camera_]->arrival;
    if (count_ && arrival.number >= *count_) return false;
  }
  bool is_read = true;
  for (std::size_t index = 0; is_read && index < sources.size(); ++index)
    is_read = index == camera_ || !sources[index]->is_sequence || read_input(index, arrival.number, views[index]);
  for (const auto& source : sources) {
    for (const std::string& notice : std::exchange(source->notices, {})) notify_(notice);
  }
  if (is_read) warn_of_repeats();
  return is_read;
}

bool Player::read_input(std::size_t input, std::uint64_t number, View& to) {
  Source& source = *sources[input];
  Progress& progress = progress_[input];
  if (source.is_live) return read_camera(source, number, to);
  if (source.follows) return source.read(number, to);
  if (source.frames) {
    if (number >= *source.frames) progress.has_repeated = true;
    return source.read(number % *source.frames, to);
  }
  // The partners of a camera's lost frames are still in the stream.
  for (; progress.next_in_stream <= number; ++progress.next_in_stream) {
    if (source.read(progress.next_in_stream, to)) continue;
    progress.has_ended = true;
    if (source.is_cancelled() || is_past_the_end(number) || !source.rewind() ||
        !source.read(progress.next_in_stream, to))
      return false;
    progress.has_repeated = true;
  }
  return true;
}

// nvarguscamerasrc reports a timeout as the end of its stream.
bool Player::read_camera(Source& camera, std::uint64_t number, View& to) const {
  if (camera.read(number, to)) return true;
  if (camera.is_cancelled()) return false;
  const std::string ended = fmt::format("the camera of input '{}' ended after {} frame(s)", camera.info.name, number);
  if (count_) throw Error(fmt::format("{} of the {} that --frames asks for; check it and its cable", ended, *count_));
  notify_(ended);
  return false;
}

// How long a video is shows only now. Where a count is given, repeating is what was asked for.
void Player::warn_of_repeats() {
  for (std::size_t index = 0; index < sources.size(); ++index) {
    if (!progress_[index].has_repeated || count_ || camera_ || std::exchange(has_warned_, true)) continue;
    notify_(
        fmt::format("input '{}' has fewer frames than another; they are paired by position and it starts again, "
                    "unless runtime.sync_ms matches them by time",
                    sources[index]->info.name));
  }
}

bool Player::is_past_the_end(std::uint64_t number) const {
  if (count_) return number >= *count_;
  for (std::size_t index = 0; index < sources.size(); ++index) {
    const Source& source = *sources[index];
    if (source.is_sequence && !source.follows && !progress_[index].has_ended &&
        number < source.frames.value_or(UINT64_MAX))
      return false;
  }
  return true;
}

}  // namespace pipeline_runtime::io
