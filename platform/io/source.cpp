#include "platform/io/source.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "platform/io/bag/recording.hpp"
#include "platform/io/camera.hpp"
#include "platform/io/first_frame.hpp"
#include "platform/io/list_file.hpp"
#include "platform/io/listing.hpp"
#include "platform/io/npy.hpp"
#include "platform/io/orientation.hpp"
#include "platform/io/pattern.hpp"
#include "platform/io/picture.hpp"
#include "platform/io/raw_frame.hpp"
#include "runtime/support/words.hpp"

namespace pipeline_runtime::io {
namespace {

/// For a source that does not describe itself.
TensorInfo as_declared(const InputDeclaration& input, std::string_view source) {
  if (!input.type || input.shape.empty()) {
    throw Error(
        fmt::format("{} cannot tell what the input is; give 'format' and 'size', or 'type' and 'shape'", source));
  }
  return {input.name, *input.type, input.shape, input.format};
}

class Pattern final : public Source {
 public:
  explicit Pattern(const InputDeclaration& input) : coding_(declared_coding(input)) {
    info = input.columns.empty() ? as_declared(input, "the pattern") : list_info(input);
    frames = kPatternFrames;
  }

  bool read(std::uint64_t frame, View& to) override {
    info.is_list() ? draw_list_pattern(info, static_cast<int>(frame), to)
                   : draw_pattern(info, coding_, static_cast<int>(frame), to);
    return true;
  }

 private:
  YuvCoding coding_;
};

/// Frames with no header, from a file or from standard input.
class RawFrames final : public Source {
 public:
  RawFrames(const InputDeclaration& input, const std::string& path)
      : path_(path == "-" ? "standard input" : path), raw_(as_declared(input, "raw data"), input.pitch) {
    info = as_declared(input, "raw data");
    if (input.pitch != 0) check_pitch(input.pitch);
    is_sequence = true;
    files = {path == "-" ? "/dev/stdin" : path};  // The shell may have opened a file there.
    if (path == "-") return;
    file_ = open_for_reading(path);
    std::error_code is_pipe;
    const std::uintmax_t bytes = std::filesystem::file_size(path, is_pipe);
    if (is_pipe) return;
    if (bytes == 0 || bytes % raw_.bytes() != 0) {
      fail_on(path,
              fmt::format("has {} bytes, and a frame of {} has {}; it is cut off, or the declared size{} is wrong",
                          bytes, describe(info.type, info.shape), raw_.bytes(), input.pitch != 0 ? " or pitch" : ""));
    }
    frames = bytes / raw_.bytes();
    is_sequence = bytes > raw_.bytes();
  }

  bool read(std::uint64_t frame, View& to) override {
    const int file = fileno(file_ ? file_.get() : stdin);
    const std::size_t size = raw_.bytes();
    if (frames && lseek(file, static_cast<off_t>(frame * size), SEEK_SET) < 0) fail_with_errno("read", path_);
    const bool is_direct = raw_.lies_as(to) && to.pitch == to.row_bytes;
    if (!is_direct) stored_.resize(size);
    std::byte* const start = is_direct ? row_of(to, 0) : stored_.data();
    for (std::size_t done = 0; done < size;) {
      if (!await_bytes(file)) return false;
      const ssize_t count = ::read(file, start + done, size - done);
      if (count < 0) fail_with_errno("read", path_);
      if (count == 0 && done == 0 && !frames) return false;
      if (count == 0) fail_on(path_, fmt::format("is cut off in frame {}; check the declared format and size", frame));
      done += count;
    }
    if (!is_direct) raw_.copy(start, to);
    return true;
  }

 private:
  void check_pitch(std::int64_t pitch) const {
    if (pitch < static_cast<std::int64_t>(raw_.row_bytes()))
      throw Error(fmt::format("its pitch of {} is less than a row's {} bytes; it counts bytes, not pixels", pitch,
                              raw_.row_bytes()));
    if (info.format == "i420" && pitch % 2 != 0)
      throw Error("its pitch must be even, since i420's chroma has half of it");
    if (raw_.bytes() - raw_.row_bytes() * (raw_.bytes() / pitch) > kMaxElements)
      throw Error(fmt::format("its pitch of {} gives a frame over 2 GiB of padding", pitch));
  }

  [[nodiscard]] bool await_bytes(int file) const {
    pollfd wanted{file, POLLIN, 0};
    while (!is_cancelled()) {
      if (poll(&wanted, 1, kLongestNap.count()) > 0) return true;
    }
    return false;
  }

  std::string path_;
  RawFrame raw_;
  File file_;
  std::vector<std::byte> stored_;
};

struct Picture {
  Array samples;
  std::optional<std::int64_t> white{};
  bool has_more_pages = false;
};

/// By its first bytes, since pictures are often saved under the wrong ending.
Picture decode_picture(std::string_view bytes, const std::string& path) {
  if (bytes.starts_with("\x89PNG")) return {decode_png(bytes, path)};
  if (bytes.starts_with("\xFF\xD8")) return {decode_jpeg(bytes, path)};
  if (bytes.size() > 1 && bytes[0] == 'P' && bytes[1] >= '1' && bytes[1] <= '7')
    return {decode_pnm(bytes, path), white_of_pnm(bytes, path)};
  if (bytes.starts_with("II*") || bytes.starts_with("II+") || bytes.starts_with(std::string_view("MM\0", 3))) {
    Picture page;
    page.samples = decode_tiff(bytes, path, page.has_more_pages);
    return page;
  }
  fail_on(path, bytes.empty() ? "is empty"
                              : "is not a PNG, JPEG, TIFF, PGM, PPM or .npy file; convert it, or give raw frames the "
                                "ending .raw");
}

Array turned(const Array& picture, Orientation orientation) {
  Shape shape = picture.shape();
  if (orientation.transposes) std::swap(shape[0], shape[1]);
  Array result(picture.type(), shape);
  turn_plane(picture.view(), result.view(), channels_of(picture) * size_of(picture.type()), orientation);
  return result;
}

/// A picture in the input's format. Where that is null, it becomes the picture's own.
Array load_picture(std::string_view bytes, const std::string& path, const InputDeclaration& input,
                   const Format*& format, std::vector<std::string>& notices) {
  Picture picture = decode_picture(bytes, path);
  if (picture.has_more_pages)
    notices.push_back(
        fmt::format("input '{}' takes only the first page of '{}'; save a file for each", input.name, path));
  if (const Orientation orientation = orientation_of(bytes); orientation.turns() && input.upright) {
    if (format != nullptr && format->family == Format::Family::bayer && channels_of(picture.samples) == 1)
      refuse_to_turn(path, *format);
    picture.samples = turned(picture.samples, orientation);
  } else if (orientation.turns()) {
    notices.push_back(rotation_notice(input.name, path));
  }
  const bool has_colors = picture.samples.type() == Type::u8 || picture.samples.type() == Type::u16;
  if (has_colors && format != nullptr && format->family != Format::Family::depth)
    return as_from_camera(picture.samples, *format, declared_coding(input), picture.white);
  if (has_colors && format == nullptr) format = &natural_format(picture.samples);
  return std::move(picture.samples);
}

/// The samples of a subsampled format, less a last column that has no partner.
Array trimmed(Array samples, const Format& format) {
  Shape shape = samples.shape();
  if (format.family != Format::Family::packed_yuv || shape.size() != 3 || shape[1] < 2 || shape[1] % 2 == 0)
    return samples;
  --shape[1];
  View view = samples.view();
  view.row_bytes = Layout(samples.type(), shape).row_bytes;
  return {samples.type(), shape, view};
}

SourceFrame load_frame(const std::string& path, const InputDeclaration& input, std::vector<std::string>& notices) {
  if (!input.columns.empty()) return {list_info(input), read_list(path, input)};
  const std::string bytes = read_file(path);
  const Format* format = find_format(input.format);
  Array samples;
  if (ending_of(path) == ".npy") {
    samples = decode_npy(bytes, path);
    if (format != nullptr && input.source_sets_size) samples = trimmed(std::move(samples), *format);
  } else {
    samples = load_picture(bytes, path, input, format, notices);
  }
  if (format != nullptr && !format->fits(samples.type(), samples.shape())) {
    const bool is_depth = format->family == Format::Family::depth;
    fail_on(path, fmt::format(
                      "holds {}, which is not {}; {}", describe(samples.type(), samples.shape()), format->name,
                      is_depth ? "a picture cannot stand for depth: give a 16-bit grey one for depth16, or a .npy file"
                               : "change the input's format, or remove it"));
  }
  return {{input.name, samples.type(), samples.shape(), std::string(format != nullptr ? format->name : "")},
          std::move(samples)};
}

class Files final : public Source {
 public:
  explicit Files(const InputDeclaration& input) : input_(input) {
    files = list_frames(input, notices);
    frames = files.size();
    is_sequence = files[0] != (std::filesystem::path(input.folder) / input.source).string();
    has_times = std::ranges::all_of(files, [](const std::string& file) { return time_in_name(file).has_value(); });
    SourceFrame first = load(0);
    info = first.info;
    first_ = std::move(first.samples);
    compare_with(input, files[0]);
  }

  std::optional<HeldFrame> hold(std::uint64_t frame) override {
    if (frame >= files.size()) return std::nullopt;
    return HeldFrame{time_in_name(files[frame]).value_or(Time()), {}, [this, frame](View& to) { read(frame, to); }};
  }

  bool read(std::uint64_t frame, View& to) override {
    if (has_times) time = time_in_name(files[frame]);
    if (frame == 0) return deliver(first_, to);
    const SourceFrame loaded = load(frame);
    if (loaded.info.type != info.type || loaded.info.shape != info.shape) {
      fail_on(files[frame],
              fmt::format("holds {}, and the first frame {}; all frames must be alike",
                          describe(loaded.info.type, loaded.info.shape), describe(info.type, info.shape)));
    }
    return deliver(loaded.samples, to);
  }

 private:
  static bool deliver(const Array& samples, View& to) {
    to.rows = samples.view().rows;
    copy_rows(samples.view(), to);
    return true;
  }

  /// What one file has to say is not repeated for each that follows.
  SourceFrame load(std::uint64_t frame) {
    std::vector<std::string> found;
    SourceFrame loaded = load_frame(files[frame], input_, found);
    if (!found.empty() && !std::exchange(has_told_, true)) notices.insert(notices.end(), found.begin(), found.end());
    return loaded;
  }

  InputDeclaration input_;
  bool has_told_ = false;
  Array first_;
};

std::unique_ptr<Source> open(const InputDeclaration& input) {
  if (lowercase(input.source) == "pattern") return std::make_unique<Pattern>(input);
  const bool is_list = !input.columns.empty();
  if (input.source == "-" && !is_list) return std::make_unique<RawFrames>(input, "-");
  if (const std::optional<TopicPath> path = recording_of(input)) return open_recording(input, *path);
  if (is_list && (input.source == "-" || is_video(input.source)))
    fail_on(input.source, "cannot be a list; use .npy, .bin or .pcd files, or a bag's PointCloud2");
  if (is_list) return std::make_unique<Files>(input);
  const std::string ending = ending_of(input.source);
  if (ending == ".pcd" || (input.source.ends_with("*.bin") && !input.type))
    fail_on(input.source, "holds points; give the input 'columns' and 'capacity', as in [x, y, z] and 131072");
  if (ending == ".raw" || ending == ".yuv" || ending == ".bin") {
    return std::make_unique<RawFrames>(input, std::filesystem::path(input.folder) / input.source);
  }
  if (is_video(input.source))
    fail_on(input.source,
            "is a video or a camera, which cannot be a constant, and which only pipeline-run and Python read");
  return std::make_unique<Files>(input);
}

}  // namespace

std::optional<HeldFrame> Source::hold(std::uint64_t frame) {
  const auto samples = std::make_shared<Array>(info.type, info.shape);
  if (View view = samples->view(); !read(frame, view)) return std::nullopt;
  if (!time)
    throw Error(fmt::format("input '{}' has no time for its frame {}; remove runtime.sync_ms", info.name, frame));
  return HeldFrame{*time, arrival, [samples](const View& to) { copy_rows(samples->view(), to); }};
}

void Source::compare_with(const InputDeclaration& input, const std::string& path) {
  const std::string held = describe(info.type, info.shape);
  if (input.type && input.type != info.type) {
    fail_on(path, fmt::format("holds {}, and the input is declared {}; change its 'type'", held, name_of(*input.type)));
  }
  std::string found = held;
  std::string declared = input.shape.empty() ? held : describe(info.type, input.shape);
  if (input.width != 0 && info.shape.size() >= 2) {
    const Format* format = find_format(info.format);
    const Size size = format != nullptr ? format->size(info.shape) : Size{info.shape[1], info.shape[0]};
    found = fmt::format("{}x{}", size.width, size.height);
  }
  if (input.width != 0) declared = fmt::format("{}x{}", input.width, input.height);
  if (found == declared) return;
  if (!input.source_sets_size)
    fail_on(path, fmt::format("is {}, and the input is declared {}; correct or remove that", found, declared));
  notices.push_back(
      fmt::format("input '{}' is {}, as '{}' is, instead of the declared {}", input.name, found, path, declared));
}

bool is_camera(const std::string& source) {
  return source.starts_with("/dev/video") || source.starts_with("/dev/v4l/");
}

bool is_rtsp(const std::string& source) {
  return lowercase(source).starts_with("rtsp://") || lowercase(source).starts_with("rtsps://");
}

bool is_video(const std::string& source) {
  static const std::set<std::string> kEndings = {".avi", ".h264", ".h265", ".m4v",  ".mkv", ".mov",
                                                 ".mp4", ".mpg",  ".ts",   ".webm", ".y4m"};
  return is_gst(source) || is_camera(source) || is_rtsp(source) || kEndings.contains(ending_of(source));
}

std::unique_ptr<Source> open_source(const InputDeclaration& input) {
  return pointing_at_declaration(input, [&] { return open(input); });
}

SourceFrame read_first_frame(const InputDeclaration& input) {
  return pointing_at_declaration(input, [&] {
    const std::unique_ptr<Source> source = open(input);
    SourceFrame frame{source->info, {source->info.type, source->info.shape}};
    if (View view = frame.samples.view(); !source->read(0, view)) throw Error("the source is empty");
    return frame;
  });
}

}  // namespace pipeline_runtime::io
