#include "tools/cli/writers.hpp"

namespace pipeline_runtime::cli {

void Writers::write_frame(const Result& result, std::optional<io::Time> time, Failures& failures) {
  time_ = time;
  write(result, true, failures);
}

void Writers::write_last_frame(const Result& result, Failures& failures) {
  write(result, false, failures);
  for (const Writer& writer : writers_) {
    if (writer.video) failures.attempt([&] { writer.video->finish(); });
  }
}

void Writers::write(const Result& result, bool takes_every_frame, Failures& failures) {
  if (result.outputs().empty()) return;
  for (auto writer = writers_.begin(); writer != writers_.end();) {
    const auto write = [&] {
      const View& samples = result.outputs()[writer->output];
      writer->video ? writer->video->write(result.stamp(), samples)
                    : writer->sink.write(result.stamp(), time_, samples);
    };
    const bool has_failed = writer->sink.takes_every_frame() == takes_every_frame && !failures.attempt(write);
    writer = has_failed ? writers_.erase(writer) : writer + 1;
  }
}

}  // namespace pipeline_runtime::cli
