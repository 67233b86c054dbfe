#include "platform/python/playback.hpp"

#include <fmt/core.h>

#include <utility>

#include "platform/io/bag/recording.hpp"
#include "runtime/support/yuv.hpp"
#include "runtime/tensor/layout.hpp"

namespace pipeline_runtime::python {
namespace {

std::unique_ptr<io::Source> open_and_tell(const InputDeclaration& input, const Options& options,
                                          const io::Notify& notify) {
  std::unique_ptr<io::Source> source = io::open_any_source(
      input, {.timeout = std::chrono::seconds(10), .holds_back = options.when_full == Options::WhenFull::wait});
  for (const std::string& notice : std::exchange(source->notices, {})) notify(notice);
  return source;
}

void require_as_built(const io::Source& source, const InputDeclaration& input, const TensorInfo& built) {
  const auto refuse = [&](const std::string& problem) {
    throw ConfigError(fmt::format("{}: input '{}': {}", input.place, input.name, problem));
  };
  // A source that names no format may have been given one by the program.
  const bool has_other_format = !source.info.format.empty() && source.info.format != built.format;
  if (source.info.type != built.type || source.info.shape != built.shape || has_other_format) {
    refuse(fmt::format("its source holds {} {}, and the pipeline was built for {} {}",
                       describe(source.info.type, source.info.shape), source.info.format,
                       describe(built.type, built.shape), built.format));
  }
  if (source.coding && source.coding != declared_coding(input)) {
    refuse(
        fmt::format("its source is tagged color_space: {}, color_range: {}, and the pipeline was built without "
                    "looking; declare those, or leave out its size",
                    source.coding->space_name(), source.coding->range_name()));
  }
}

}  // namespace

Description with_sources(Description description, const std::set<std::string>& told, const io::Notify& notify) {
  for (const InputDeclaration& input : description.inputs()) {
    const bool is_declared = input.type && !input.shape.empty() && !input.source_sets_size;
    const bool has_more_to_tell = io::recording_of(input) || (io::is_video(input.source) && !is_declared);
    if (!has_more_to_tell || input.constant || told.contains(input.name)) continue;
    try {
      io::describe_source(description, *open_and_tell(input, description.options(), notify));
    } catch (const ConfigError&) {
      // On a robot the program feeds the frames, and needs no bag. `play` would tell what is wrong with it.
      if (!is_declared) throw;
    }
  }
  return description;
}

Playback::Playback(const Description& description, const std::vector<TensorInfo>& built,
                   std::optional<std::uint64_t> frames, const io::Notify& notify) {
  io::Sources sources;
  for (const InputDeclaration& input : description.inputs()) {
    if (input.constant) continue;
    sources.push_back(open_and_tell(input, description.options(), notify));
    require_as_built(*sources.back(), input, built.at(sources.size() - 1));
  }
  unmatched_ = io::pair_sequences(sources, description.options().sync_ms, notify);
  const std::optional<std::uint64_t> count = frames ? frames : io::frames_in(sources);
  player_ = std::make_unique<io::Player>(std::move(sources), count, notify);
}

std::optional<Playback::Read> Playback::read(std::vector<View> views) {
  io::Arrival arrival{next_};
  if (!player_->read(arrival, views)) return std::nullopt;
  std::vector<std::size_t> rows;
  for (std::size_t index = 0; index < views.size(); ++index) {
    io::Source& source = *player_->sources[index];
    // The views are the same each time, so a still is read once, unless its length is needed.
    if (!source.is_sequence && (next_ == 0 || source.frames != 1 || source.info.is_list()))
      source.read(arrival.number % source.frames.value_or(1), views[index]);
    rows.push_back(views[index].rows);
  }
  next_ = arrival.number + 1;
  const std::optional<io::Time> time = io::time_of(player_->sources);
  return Read(arrival.number, time ? std::optional(time->count()) : std::nullopt, std::move(rows));
}

std::optional<std::uint64_t> Playback::unmatched() const {
  return unmatched_ ? std::optional(unmatched_->load()) : std::nullopt;
}

}  // namespace pipeline_runtime::python
