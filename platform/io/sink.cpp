#include "platform/io/sink.hpp"

#include <fmt/core.h>

#include "platform/io/npy.hpp"
#include "platform/io/picture.hpp"
#include "platform/io/source.hpp"
#include "platform/io/standard_output.hpp"
#include "platform/io/text.hpp"
#include "runtime/tensor/format.hpp"

namespace pipeline_runtime::io {
namespace {

/// Of a list, it has the rows that are there, which may be none.
Array samples_in(const View& view, const TensorInfo& tensor) {
  Shape shape = tensor.shape;
  if (tensor.is_list()) shape[0] = static_cast<std::int64_t>(view.rows);
  return {tensor.type, std::move(shape), view};
}

}  // namespace

Sink::Sink(TensorInfo tensor, std::string path)
    : tensor_(std::move(tensor)),
      path_(std::move(path)),
      ending_(path_ == "-"    ? ".raw"
              : is_gst(path_) ? "gst:"
                              : ending_of(path_)),
      numbering_(is_gst(path_) ? std::nullopt : NumberedPath::in(path_)) {
  appends_ = !numbering_ && (is_video() || ending_ == ".raw" || ending_ == ".jsonl" ||
                             (ending_ == ".csv" && (tensor_.shape.size() == 1 || tensor_.is_list())));
  if (is_video() && numbering_) fail_on(path_, "is a video, which holds all frames; remove the %d");
  if (ending_ == ".jpeg") ending_ = ".jpg";
  if (is_video() || ending_ == ".png" || ending_ == ".jpg" || ending_ == ".pgm" || ending_ == ".ppm") {
    check_picture();
  } else if (ending_ != ".npy" && ending_ != ".csv" && ending_ != ".jsonl" && ending_ != ".raw") {
    fail_on(path_, "has no known ending; use .npy, .png, .jpg, .pgm, .ppm, .csv, .jsonl, .raw, .mp4 or .mkv");
  }
}

void Sink::check_picture() const {
  const auto refuse = [&](std::string_view holds, std::string_view fix) {
    fail_on(path_, fmt::format("can hold {}, and '{}' is {}{}{}; {}, or write .npy", holds, tensor_.name,
                               describe(tensor_.type, tensor_.shape), tensor_.planar ? " planar" : "",
                               tensor_.format.empty() ? "" : " " + tensor_.format, fix));
  };
  if (tensor_.is_list())
    fail_on(path_,
            fmt::format("holds pictures, and '{}' is a list; write .csv, .jsonl or .npy, or 'draw' it", tensor_.name));
  const Shape& shape = tensor_.shape;
  const std::int64_t channels = shape.size() == 3 ? shape[2] : 1;
  const Format* format = find_format(tensor_.format);
  if (format != nullptr && (format->is_encoded() || format->order == "hsv"))
    refuse("grey or RGB", "convert it with 'color'");
  if (shape.size() < 2 || shape.size() > 3 || tensor_.planar || tensor_.stacked || channels == 2 || channels > 4) {
    refuse("one image of 1, 3 or 4 interleaved channels", "write an earlier stage");
  }
  if (ending_ == ".pgm" && channels != 1) refuse("grey", "use .ppm");
  if ((ending_ == ".jpg" || is_video()) && tensor_.type != Type::u8) refuse("u8", "convert it with 'type: u8'");
  if (tensor_.type != Type::u8 && tensor_.type != Type::u16) refuse("u8 or u16", "convert it with 'type: u8'");
}

std::string Sink::path_of(std::uint64_t frame) const { return numbering_ ? numbering_->of(frame) : path_; }

void Sink::check_writable() const {
  if (path_ != "-" && !is_gst(path_)) io::check_writable(path_of(0));
}

std::string Sink::encode(std::uint64_t frame, std::optional<Time> time, const View& view) const {
  const Moment moment{frame, time};
  // Nothing but their size tells raw frames apart, so a list fills its capacity.
  const Array samples = ending_ == ".raw" ? Array(tensor_.type, tensor_.shape, view) : samples_in(view, tensor_);
  if (ending_ == ".jsonl") return encode_json_line(moment, tensor_, samples);
  if (ending_ == ".csv" && tensor_.is_list())
    return (file_ ? "" : list_csv_header(tensor_)) + encode_list_csv(moment, tensor_, samples);
  if (ending_ == ".npy") return encode_npy(samples);
  if (ending_ == ".csv") return encode_csv(samples);
  if (ending_ == ".raw") return {samples.data<char>(), samples.bytes()};
  const std::int64_t held = channels_of(samples);
  if (ending_ == ".png") return encode_png(in_true_colors(samples, tensor_, held));
  if (ending_ == ".jpg") return encode_jpeg(in_true_colors(samples, tensor_, std::min<std::int64_t>(held, 3)));
  return encode_pnm(in_true_colors(samples, tensor_, ending_ == ".pgm" ? 1 : 3));
}

void Sink::write(std::uint64_t frame, std::optional<Time> time, const View& samples) {
  const std::string bytes = encode(frame, time, samples);
  if (!appends_) return write_file(path_of(frame), bytes);
  if (path_ == "-") return write_all(claim_standard_output(), bytes, "standard output");
  if (!file_) file_ = open_for_writing(path_);
  write_all(file_.get(), bytes, path_);
}

}  // namespace pipeline_runtime::io
