#include "tools/cli/feed.hpp"

#include <algorithm>
#include <future>
#include <thread>

#include "tools/cli/pace.hpp"
#include "tools/cli/reading_feed.hpp"

namespace pipeline_runtime::cli {
namespace {

/// All of its frames are in memory already, so it needs no thread, and a clock tells which were dropped.
class PreparedFeed final : public Feed {
 public:
  PreparedFeed(std::vector<std::vector<View>> prepared, std::optional<io::Time> time, std::uint64_t count,
               std::optional<double> fps, Options::WhenFull when_full)
      : prepared_(std::move(prepared)), pace_(count, fps, when_full) {
    is_paced = fps.has_value();
    frames = count;
    delivery_.time = time;
  }

  bool await(Clock::duration longest) override {
    if (!is_paced || !pace_.has_more()) return true;
    std::this_thread::sleep_until(std::min(pace_.arrival(), Clock::now() + longest));
    return Clock::now() >= pace_.arrival();
  }

  const Delivery* take() override {
    if (!pace_.has_more()) return nullptr;
    const Clock::time_point now = Clock::now();
    const std::uint64_t number = pace_.take(now);
    // A source that is made to wait cannot offer a frame before the last one has left.
    delivery_.arrival = {number, std::min(std::max(pace_.arrival_of(number), last_taken_), now)};
    last_taken_ = now;
    delivery_.views.clear();
    for (const std::vector<View>& input : prepared_) delivery_.views.push_back(input[number % input.size()]);
    return &delivery_;
  }

  [[nodiscard]] std::uint64_t dropped() const override { return pace_.dropped(); }

 private:
  std::vector<std::vector<View>> prepared_;
  Pace pace_;
  Delivery delivery_;
  Clock::time_point last_taken_;
};

}  // namespace

std::vector<View> prepare_frames(io::Source& source, Pipeline& pipeline, std::size_t input, std::uint64_t most) {
  std::vector<View> buffers;
  while (buffers.size() < std::min(most, source.frames.value_or(most)))
    buffers.push_back(pipeline.allocate_input(input));
  std::vector<std::future<bool>> reads;
  for (std::size_t frame = 0; frame < buffers.size(); ++frame)
    reads.push_back(std::async(std::launch::async, &io::Source::read, &source, frame, std::ref(buffers[frame])));
  for (std::future<bool>& read : reads) {
    if (!read.get()) throw Error("the source ended before its first frame");
  }
  return buffers;
}

std::unique_ptr<Feed> open_feed(Sources sources, Pipeline& pipeline, const Options& options,
                                const Arguments& arguments) {
  const std::optional<std::uint64_t> count = frames_to_run(sources, arguments);
  const auto must_be_read = [](const auto& source) { return source->is_sequence || !source->frames; };
  if (!count || (!arguments.resident && std::ranges::any_of(sources, must_be_read)))
    return std::make_unique<ReadingFeed>(std::move(sources), pipeline, options, count, arguments.fps);
  const std::uint64_t frames = *count;
  std::vector<std::vector<View>> prepared;
  for (const auto& source : sources)
    prepared.push_back(prepare_frames(*source, pipeline, prepared.size(), arguments.resident ? 1 : frames));
  return std::make_unique<PreparedFeed>(std::move(prepared), io::time_of(sources), frames, arguments.fps,
                                        options.when_full);
}

}  // namespace pipeline_runtime::cli
