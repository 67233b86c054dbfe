#include "tools/cli/destinations.hpp"

#include <fmt/core.h>

#include "platform/io/claims.hpp"

namespace pipeline_runtime::cli {
namespace {

constexpr double kUsualRate = 30;

/// Every path of a command, and for messages, what names it.
class Paths {
 public:
  void add_read(const std::vector<std::string>& files) {
    for (const std::string& file : files) add(file, io::Claim::Use::read, "");
  }

  /// `owner` is an output's place and name, or an option.
  void add(const std::string& path, io::Claim::Use use, const std::string& owner) {
    claims_.push_back({path, use});
    owners_.push_back(owner);
  }

  void refuse_clashes(std::uint64_t frames) const {
    const std::optional<io::Clash> clash = io::find_clash(claims_, frames);
    if (!clash) return;
    const auto [first, second] = *clash;
    const std::string& path = claims_[second].path;
    const bool is_read = claims_[first].use == io::Claim::Use::read;
    if (is_output(second)) {
      throw ConfigError(fmt::format(
          "{}: '{}' {}", owners_[second], path,
          is_read
              ? fmt::format("would overwrite '{}', which the pipeline reads; choose another path", claims_[first].path)
              : fmt::format("is another output's path too, as '{}'; give each its own", claims_[first].path)));
    }
    if (is_read) throw ConfigError("'" + path + "' is a file that the pipeline reads; choose another path");
    if (is_output(first)) throw ConfigError("'" + path + "' is an output's path too; give each its own");
    throw ConfigError(
        fmt::format("{} and {} both name '{}'; give each its own path", owners_[first], owners_[second], path));
  }

 private:
  [[nodiscard]] bool is_output(std::size_t claim) const { return owners_[claim].ends_with("'"); }

  std::vector<io::Claim> claims_;
  std::vector<std::string> owners_;
};

double rate_of_videos(const Arguments& arguments, const Sources& sources) {
  for (const auto& source : sources) {
    if (source->rate) return *source->rate;
  }
  return arguments.fps.value_or(kUsualRate);
}

template <class Work>
void on_behalf_of(const std::string& owner, Work work) {
  try {
    work();
  } catch (const Error& error) {
    throw ConfigError(fmt::format("{}: {}", owner, error.what()));
  }
}

}  // namespace

Writers check_destinations(const Arguments& arguments, const Description& description, const Sources& sources,
                           const std::vector<TensorInfo>& outputs) {
  using enum io::Claim::Use;
  Paths paths;
  paths.add_read(description.files());
  paths.add_read({arguments.pipeline});
  paths.add_read(arguments.plugins);
  for (const auto& source : sources) paths.add_read(source->files);

  std::vector<Writer> writers;
  const std::vector<OutputDeclaration> declared = description.outputs();
  for (std::size_t index = 0; index < declared.size(); ++index) {
    const std::string owner = fmt::format("{}: output '{}'", declared[index].place, declared[index].name);
    for (const std::string& path : declared[index].paths) {
      on_behalf_of(owner, [&] {
        Writer& writer = writers.emplace_back(Writer{index, io::Sink(outputs[index], path)});
        if (arguments.runs()) writer.sink.check_writable();
        if (!writer.sink.is_video()) return paths.add(path, writer.sink.is_numbered() ? numbered : written, owner);
        writer.video = io::open_video_writer(path, outputs[index], rate_of_videos(arguments, sources),
                                             std::chrono::duration<double>(arguments.timeout));
        for (const std::string& file : writer.video->files) paths.add(file, numbered, owner);
        give_notices(writer.video->notices);
      });
    }
  }

  const std::vector<Assignment> reports = {
      {"--report", arguments.report}, {"--trace", arguments.trace}, {"--dot", arguments.dot}};
  for (const Assignment& report : reports) {
    if (report.second.empty() || report == Assignment{"--dot", "-"}) continue;
    paths.add(report.second == "-" ? "./-" : report.second, written, report.first);
    on_behalf_of(report.first, [&] { io::check_writable(report.second); });
  }
  paths.refuse_clashes(frames_to_run(sources, arguments).value_or(UINT64_MAX));
  return Writers(std::move(writers));
}

void write_text(const std::string& path, const std::string& text) {
  path == "-" ? io::write_all(stdout, text, "standard output") : io::write_file(path, text);
}

}  // namespace pipeline_runtime::cli
