#include "tools/cli/thumbnail.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "platform/io/samples.hpp"
#include "platform/io/sink.hpp"
#include "runtime/support/rounding.hpp"
#include "tools/cli/markup.hpp"

namespace pipeline_runtime::cli {
namespace {

constexpr std::int64_t kLongestSide = 320;
constexpr std::int64_t kMostPrinted = 4;
constexpr std::int64_t kMostRows = 20;
/// For a place that holds no finite number.
constexpr std::array<std::uint8_t, 3> kNoNumber = {70, 110, 160};

/// The least and the greatest finite value.
std::pair<double, double> range_of(const io::Samples& samples) {
  double low = INFINITY;
  double high = -INFINITY;
  for (std::int64_t i = 0; i < samples.size(); ++i) {
    if (const double value = samples[i]; std::isfinite(value)) {
      low = std::min(low, value);
      high = std::max(high, value);
    }
  }
  return {low, high};
}

/// Where the first image lies among a tensor's elements.
struct Image {
  explicit Image(const TensorInfo& tensor) {
    const Shape& shape = tensor.shape;
    const std::size_t rank = shape.size();
    const bool has_planes = tensor.planar || !io::is_interleaved(tensor) || (tensor.stacked && rank == 3);
    height = shape[rank - (has_planes ? 2 : 3)];
    width = shape[rank - (has_planes ? 1 : 2)];
    if (tensor.format.starts_with("nv") || tensor.format == "i420") height = height * 2 / 3;
    pixel_step = has_planes ? 1 : shape[rank - 1];
    const std::int64_t channels = tensor.planar && rank > 2 ? shape[rank - 3] : pixel_step;
    if (channels == 3 || channels == 4) {
      const std::int64_t step = has_planes ? width * height : 1;
      colors = {0, step, 2 * step};
    }
    if (tensor.format.starts_with("bgr")) std::swap(colors[0], colors[2]);
    if (tensor.format == "uyvy") colors.fill(1);
  }

  std::int64_t width;
  std::int64_t height;
  std::int64_t pixel_step;
  std::array<std::int64_t, 3> colors{};  ///< From a pixel to what is shown as its red, green and blue.
};

/// As a PNG. Each pixel is the mean of a block, so that thin lines stay in sight.
std::string shrunk(const io::Samples& samples, const Image& image, double black, double white) {
  const std::int64_t block = ceil_div(std::max(image.width, image.height), kLongestSide);
  const TensorInfo picture{.type = Type::u8, .shape = {ceil_div(image.height, block), ceil_div(image.width, block), 3}};
  std::vector<std::uint8_t> levels(picture.shape[0] * picture.shape[1] * 3);
  for (std::int64_t i = 0; i < std::ssize(levels); ++i) {
    const std::int64_t left = i / 3 % picture.shape[1] * block;
    const std::int64_t top = i / 3 / picture.shape[1] * block;
    double sum = 0;
    double count = 0;
    for (std::int64_t y = top; y < std::min(top + block, image.height); ++y) {
      for (std::int64_t x = left; x < std::min(left + block, image.width); ++x) {
        const double value = samples[(y * image.width + x) * image.pixel_step + image.colors[i % 3]];
        sum += std::isfinite(value) ? value : 0;
        count += std::isfinite(value) ? 1 : 0;
      }
    }
    const double level = white > black ? 255 * (sum / count - black) / (white - black) : 0;
    levels[i] = count > 0 ? static_cast<std::uint8_t>(std::lrint(std::clamp(level, 0.0, 255.0))) : kNoNumber[i % 3];
  }
  return io::Sink(picture, "thumbnail.png").encode(0, std::nullopt, View::dense(levels.data(), picture));
}

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += 3) {
    unsigned group = 0;
    for (std::size_t i = at; i < at + 3; ++i) group = group << 8 | (i < bytes.size() ? std::uint8_t(bytes[i]) : 0);
    for (std::size_t i = 0; i < 4; ++i) text += at + i <= bytes.size() ? kDigits[group >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

/// Each bar is the greatest of its elements.
std::string signal_bars(const io::Samples& samples, double low) {
  const std::int64_t per_bar = ceil_div(samples.size(), kLongestSide);
  std::vector<double> heights(ceil_div(samples.size(), per_bar));
  for (std::int64_t i = 0; i < samples.size(); ++i) {
    if (const double value = samples[i]; std::isfinite(value))
      heights[i / per_bar] = std::max(heights[i / per_bar], value - std::min(low, 0.0));
  }
  return bars(heights, "signal");
}

std::string table_of(const TensorInfo& list, const io::Samples& rows) {
  const std::int64_t length = rows.rows();
  std::string table = "<tr>";
  for (const std::string& column : list.columns) table += "<th>" + escaped(column);
  if (!list.labels.empty()) table += R"(<th class="words">label)";
  for (std::int64_t row = 0, next = 0; row < std::min(length, kMostRows); ++row) {
    table += "\n<tr>";
    for (std::size_t column = 0; column < list.columns.size(); ++column) table += fmt::format("<td>{:g}", rows[next++]);
    if (const std::string* label = rows.label(row)) table += R"(<td class="words">)" + escaped(*label);
  }
  return fmt::format(
      "<figure class=\"list\"><table>{}</table><figcaption><b>{}</b> {} of at most {} rows{}</figcaption></figure>\n",
      table, escaped(list.name), length, list.shape[0],
      length > kMostRows ? fmt::format("; these are the first {}", kMostRows) : "");
}

}  // namespace

std::string thumbnail_of(const TensorInfo& tensor, const View& samples) {
  const io::Samples values(tensor, samples);
  if (tensor.is_list()) return table_of(tensor, values);
  const auto [low, high] = range_of(values);
  std::string view;
  if (values.size() <= kMostPrinted) {
    for (std::int64_t i = 0; i < values.size(); ++i) view += fmt::format("<p>{:g}</p>", values[i]);
  } else if (tensor.shape.size() == 1) {
    view = signal_bars(values, low);
  } else {
    const bool is_picture = tensor.type == Type::u8 && !tensor.format.empty();
    const std::string picture = shrunk(values, Image(tensor), is_picture ? 0 : low, is_picture ? 255 : high);
    view = fmt::format(R"(<img alt="{}" src="data:image/png;base64,{}">)", escaped(tensor.name), base64(picture));
  }
  return fmt::format("<figure>{}<figcaption><b>{}</b> {} {}<br>{}</figcaption></figure>\n", view, escaped(tensor.name),
                     io::type_and_shape(tensor), tensor.format,
                     low <= high ? fmt::format("from {:g} to {:g}", low, high) : "no finite values");
}

}  // namespace pipeline_runtime::cli
