#include "platform/io/bag/recording.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <filesystem>

#include "platform/io/bag/bag.hpp"
#include "platform/io/bag/clouds.hpp"
#include "platform/io/bag/messages.hpp"
#include "platform/io/file.hpp"
#include "platform/io/listing.hpp"
#include "runtime/config/calibration.hpp"
#include "runtime/config/yaml.hpp"

namespace pipeline_runtime::io {
namespace {

using FrameReader = MessageFrame (*)(const Record& message, const InputDeclaration& input);

/// The type's own name, if it is one of sensor_msgs.
std::string sensor_type(const Topic& topic) {
  return topic.type.starts_with("sensor_msgs/") ? topic.type.substr(topic.type.rfind('/') + 1) : "";
}

/// Null for a type that holds no frames for the input.
FrameReader reader_of(const Topic& topic, const InputDeclaration& input) {
  const std::string type = sensor_type(topic);
  if (!input.columns.empty()) return type == "PointCloud2" ? frame_of_cloud : nullptr;
  return type == "Image" ? frame_of_image : type == "CompressedImage" ? frame_of_compressed_image : nullptr;
}

/// Where ROS looks, and where our own node publishes.
std::array<std::string, 2> camera_info_topics(std::string image) {
  for (const std::string_view transport : {"/compressed", "/compressedDepth"}) {
    if (image.ends_with(transport)) image.resize(image.size() - transport.size());
  }
  return {image + "/camera_info", image.substr(0, image.rfind('/') + 1) + "camera_info"};
}

class Recording final : public Source {
 public:
  Recording(const InputDeclaration& input, const TopicPath& path)
      : input_(input), path_(path.bag), bag_(path.bag, path.topic, notices), topic_(choose_topic(path.topic)) {
    is_sequence = is_topic = has_times = true;
    files = bag_.files;
    messages_ = bag_.play(topic_);
    const std::optional<Record> first = bag_.play(topic_)();
    if (!first) refuse(fmt::format("has no message on {}", quote(topic_)));
    info = about_frame(0, [&] { return reader_(*first, input_); }).info;
    compare_format();
    compare_with(input, path_ + "#" + topic_);
    if (!input.has_calibration && !info.is_list()) find_calibration();
    find_rate();
  }

  bool read(std::uint64_t frame, View& to) override {
    const std::optional<HeldFrame> held = hold(frame);
    if (held) held->fill(to);
    time = held ? std::optional(held->time) : std::nullopt;
    return held.has_value();
  }

  std::optional<HeldFrame> hold(std::uint64_t /*frame*/) override {
    const std::uint64_t number = next_++;
    const std::optional<Record> message = about_frame(number, std::ref(messages_));
    if (!message) return std::nullopt;
    const auto fill = [this, number, stored = *message](View& to) { about_frame(number, [&] { decode(stored, to); }); };
    return HeldFrame{about_frame(number, [&] { return read_stamp(*message); }), {}, fill};
  }

  bool rewind() override {
    messages_ = bag_.play(topic_);
    next_ = 0;
    return true;
  }

 private:
  template <class Work>
  std::invoke_result_t<Work> about_frame(std::uint64_t number, Work work) const {
    try {
      return work();
    } catch (const Error& error) {
      throw Error(fmt::format("message {} of {}: {}", number, quote(topic_), error.what()));
    }
  }

  /// A cut may be why something is missing.
  [[noreturn]] void refuse(const std::string& problem) const {
    fail_on(path_, notices.empty() ? problem : problem + "; " + notices[0]);
  }

  std::string choose_topic(const std::string& written) {
    const bool is_list = !input_.columns.empty();
    std::vector<std::string> usable;
    for (const auto& [name, topic] : bag_.topics) {
      if (reader_of(topic, input_) != nullptr) usable.push_back(name);
    }
    const auto is_silent = [&](const std::string& name) { return !bag_.play(name)(); };
    if (written.empty() && usable.size() > 1) std::erase_if(usable, is_silent);
    std::string name = written.empty() && usable.size() == 1 ? usable[0] : written;
    if (!name.empty() && !bag_.topics.contains(name)) name = name.starts_with('/') ? name.substr(1) : "/" + name;
    std::ranges::transform(usable, usable.begin(), printable);
    const auto is_cloud = [](const auto& named) { return sensor_type(named.second) == "PointCloud2"; };
    const std::string as_list = "give the input 'columns' and 'capacity'";
    std::string choice = fmt::format("write '#' and one of these after its path: {}", fmt::join(usable, ", "));
    if (usable.empty()) choice = is_list ? "it has no PointCloud2 topic" : "it has no Image or CompressedImage topic";
    if (usable.empty() && !is_list && std::ranges::any_of(bag_.topics, is_cloud))
      choice += "; for its point clouds, " + as_list;
    const auto found = bag_.topics.find(name);
    if (found == bag_.topics.end())
      refuse(fmt::format("{}; {}", written.empty() ? "needs a topic" : "has no topic " + quote(written), choice));
    const Topic& topic = found->second;
    if (!is_list && is_cloud(*found)) refuse(fmt::format("has point clouds on {}; {}", quote(name), as_list));
    reader_ = reader_of(topic, input_);
    if (reader_ == nullptr)
      refuse(fmt::format("has {} on {}, which is no {}; {}", quote(topic.type), quote(name),
                         is_list ? "point cloud" : "image", choice));
    if (topic.encoding != "cdr")
      refuse(fmt::format("has {} encoded as {}; only ROS 2's cdr is read, so convert the bag", quote(name),
                         quote(topic.encoding)));
    return name;
  }

  /// Whole, since it is to be copied.
  static std::string printable(std::string name) {
    std::ranges::replace_if(
        name, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
    return name;
  }

  void compare_format() {
    if (input_.format.empty() || input_.format == info.format) return;
    const std::string found = info.format.empty() ? describe(info.type, info.shape) : info.format;
    if (!input_.source_sets_size) {
      refuse(fmt::format("has {} on {}, and the input is declared {}; correct or remove that, and convert with 'color'",
                         found, quote(topic_), input_.format));
    }
    notices.push_back(fmt::format("input '{}' is {}, as {} is, instead of the declared {}", input_.name, found,
                                  quote(topic_), input_.format));
  }

  /// One that cannot be used must not keep a pipeline from running that needs none.
  void find_calibration() {
    for (const std::string& name : camera_info_topics(topic_)) {
      const auto found = bag_.topics.find(name);
      if (found == bag_.topics.end() || sensor_type(found->second) != "CameraInfo") continue;
      try {
        const std::optional<Record> message = bag_.play(name, true)();
        if (!message) continue;
        const std::string keys = read_camera_info(*message);
        const Format* format = find_format(info.format);
        const Size size = format != nullptr ? format->size(info.shape) : Size{info.shape[1], info.shape[0]};
        if (!keys.empty()) read_calibration(parse_yaml(keys, Place::named(printable(name))), "", size, false);
        calibration = keys;
      } catch (const Error& error) {
        notices.push_back(fmt::format("input '{}' gets no calibration from its bag: {}", input_.name, error.what()));
      }
      return;
    }
  }

  /// By the median gap between the first few stamps, which a lost frame does not move.
  void find_rate() {
    constexpr std::size_t kGaps = 7;
    std::vector<Time> gaps;
    try {
      const Messages early = bag_.play(topic_, true);
      for (std::optional<Time> last; gaps.size() < kGaps;) {
        const std::optional<Record> message = early();
        if (!message) break;
        const Time stamp = read_stamp(*message);
        if (last) gaps.push_back(stamp - *last);
        last = stamp;
      }
    } catch (const Error&) {
      return;  // It is told when that frame's turn comes.
    }
    std::ranges::sort(gaps);
    const double seconds = gaps.empty() ? 0 : std::chrono::duration<double>(gaps[(gaps.size() - 1) / 2]).count();
    if (seconds >= 1e-3 && seconds <= 100) rate = std::round(100 / seconds) / 100;
  }

  void decode(const Record& message, View& to) const {
    const MessageFrame frame = reader_(message, input_);
    if (frame.info.type != info.type || frame.info.shape != info.shape || frame.info.format != info.format) {
      fail_on(path_,
              fmt::format("changes from {} {} to {} {}; all frames must be alike", describe(info.type, info.shape),
                          info.format, describe(frame.info.type, frame.info.shape), frame.info.format));
    }
    frame.fill(to);
  }

  InputDeclaration input_;
  std::string path_;
  Bag bag_;
  FrameReader reader_ = nullptr;
  std::string topic_;
  Messages messages_;
  std::uint64_t next_ = 0;
};

}  // namespace

std::optional<TopicPath> recording_of(const InputDeclaration& input) {
  if (is_gst(input.source) || is_rtsp(input.source)) return std::nullopt;
  const std::filesystem::path folder(input.folder);
  const std::string whole = folder / input.source;
  const std::size_t mark = input.source.rfind('#');
  std::error_code ignored;
  if (mark != std::string::npos && !std::filesystem::exists(whole, ignored)) {
    const TopicPath path{folder / input.source.substr(0, mark), input.source.substr(mark + 1)};
    const bool names_topic = path.topic.starts_with('/') && path.topic.find_first_of(".*?[") == std::string::npos;
    if (is_bag(path.bag) || names_topic) return path;
  }
  // Pictures that were saved beside a bag are what their folder stands for.
  return is_bag(whole) && !holds_frames(whole, input) ? std::optional(TopicPath{whole, ""}) : std::nullopt;
}

std::unique_ptr<Source> open_recording(const InputDeclaration& input, const TopicPath& path) {
  return std::make_unique<Recording>(input, path);
}

}  // namespace pipeline_runtime::io
