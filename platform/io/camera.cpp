#include "platform/io/camera.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "platform/io/picture.hpp"
#include "platform/io/raw_frame.hpp"

namespace pipeline_runtime::io {
namespace {

/// Reads a picture's colours, on the scale of `Sample`.
template <class Stored, class Sample>
class Colors {
 public:
  Colors(const Array& picture, YuvCoding coding, std::int64_t white)
      : samples_(picture.data<Stored>()),
        width_(picture.shape()[1]),
        channels_(channels_of(picture)),
        coding_(coding),
        scale_(kWhite / static_cast<double>(white)) {}

  /// The component that a letter of Format::order stands for; 'm' is grey.
  [[nodiscard]] double get(char component, std::int64_t x, std::int64_t y) const {
    const Stored* pixel = samples_ + (y * width_ + x) * channels_;
    const auto channel = [&](int c) { return pixel[channels_ == 1 ? 0 : c] * scale_; };
    const auto luma = [&] {
      return coding_.red_share() * channel(0) + coding_.green_share() * channel(1) + coding_.blue_share() * channel(2);
    };
    switch (component) {
      case 'r': return channel(0);
      case 'g': return channel(1);
      case 'b': return channel(2);
      case 'a': return channels_ == 4 ? channel(3) : kWhite;
      case 'y': return coding_.black() + coding_.luma_gain() * luma();
      case 'u': return 128 + coding_.chroma_gain() * (channel(2) - luma()) / (2 - 2 * coding_.blue_share());
      case 'v': return 128 + coding_.chroma_gain() * (channel(0) - luma()) / (2 - 2 * coding_.red_share());
      default: return luma();
    }
  }

  /// The mean over the two columns that share their chroma with x.
  [[nodiscard]] double shared(char component, std::int64_t x, std::int64_t y) const {
    return (get(component, x / 2 * 2, y) + get(component, x / 2 * 2 + 1, y)) / 2;
  }

  /// Hue counts 2 degrees.
  [[nodiscard]] std::array<double, 3> hsv(std::int64_t x, std::int64_t y) const {
    const double red = get('r', x, y);
    const double green = get('g', x, y);
    const double blue = get('b', x, y);
    const auto [least, most] = std::minmax({red, green, blue});
    if (least == most) return {0, 0, most};
    const double spread = most - least;
    const double sixths = most == red     ? green - blue
                          : most == green ? blue - red + 2 * spread
                                          : red - green + 4 * spread;
    return {std::fmod(std::round(30 * sixths / spread) + 180, 180), kWhite * spread / most, most};
  }

  static constexpr double kWhite = std::numeric_limits<Sample>::max();

 private:
  const Stored* samples_;
  std::int64_t width_;
  std::int64_t channels_;
  YuvCoding coding_;
  double scale_;
};

template <class Stored, class Sample>
void encode(const Array& picture, const Format& format, YuvCoding coding, std::int64_t white, Array& frame) {
  using enum Format::Family;
  const Colors<Stored, Sample> colors(picture, format.is_yuv() ? coding : YuvCoding{}, white);
  const std::int64_t height = format.size(frame.shape()).height;
  const bool is_hsv = format.order == "hsv";
  const auto sample = [&](std::int64_t x, std::int64_t y, int c) {
    if (format.family == gray) return colors.get('m', x, y);
    if (is_hsv) return colors.hsv(x, y)[c];
    if (format.family == color) return colors.get(format.order[c], x, y);
    if (format.family == bayer) return colors.get(format.order[y % 2 * 2 + x % 2], x, y);
    if (format.family == packed_yuv) {
      const char component = format.order[x % 2 * 2 + c];
      return component == 'y' ? colors.get('y', x, y) : colors.shared(component, x, y);
    }
    if (y < height) return colors.get('y', x, y);
    const char chroma = format.order[x % 2];
    return (colors.shared(chroma, x, 2 * (y - height)) + colors.shared(chroma, x, 2 * (y - height) + 1)) / 2;
  };
  auto* out = frame.data<Sample>();
  for (std::int64_t y = 0; y < frame.shape()[0]; ++y) {
    for (std::int64_t x = 0; x < frame.shape()[1]; ++x) {
      for (int c = 0; c < format.channels; ++c)
        *out++ = static_cast<Sample>(std::clamp(sample(x, y, c) + 0.5, 0.0, colors.kWhite));
    }
  }
}

/// Keeps the top bits of each of a 16-bit mosaic's samples.
Array packed(const Array& mosaic, const Format& format) {
  Array frame(format.type, format.shape({mosaic.shape()[1], mosaic.shape()[0]}));
  const int group = format.group();
  const int low_bits = format.packed_bits - 8;
  for (std::int64_t i = 0; i < mosaic.size(); ++i) {
    const int sample = mosaic.data<std::uint16_t>()[i] >> (16 - format.packed_bits);
    std::uint8_t* bytes = frame.data<std::uint8_t>() + i / group * (group + 1);
    bytes[i % group] = sample >> low_bits;
    bytes[group] |= sample % (1 << low_bits) << (i % group * low_bits);
  }
  return frame;
}

}  // namespace

Array as_from_camera(const Array& picture, const Format& format, YuvCoding coding, std::optional<std::int64_t> white) {
  const Size size = format.trim({picture.shape()[1], picture.shape()[0]});
  if (size.width == 0 || size.height == 0)
    throw Error("the picture is too narrow or too low to be " + std::string(format.name));
  const std::int64_t most = white.value_or(range_of(picture.type()).high);
  const bool is_stored_as_is = format.channels == 1
                                   ? !format.is_encoded()
                                   : format.order.starts_with("rgb") && most == range_of(picture.type()).high;
  if (is_stored_as_is && format.type == picture.type() && format.shape(size) == picture.shape()) return picture;
  const bool is_packed = format.family == Format::Family::packed_bayer;
  const Format& simpler = is_packed ? *find_format(Format::Family::bayer, Type::u16, format.order)
                          : format.has_two_chroma_planes() ? *find_format("nv12")
                                                           : format;
  Array frame(simpler.type, simpler.shape(size));
  using std::uint16_t, std::uint8_t;
  const auto from_bytes = simpler.type == Type::u8 ? encode<uint8_t, uint8_t> : encode<uint8_t, uint16_t>;
  const auto from_words = simpler.type == Type::u8 ? encode<uint16_t, uint8_t> : encode<uint16_t, uint16_t>;
  (picture.type() == Type::u8 ? from_bytes : from_words)(picture, simpler, coding, most, frame);
  if (format.has_two_chroma_planes()) separate_chroma(frame.view());
  return is_packed ? packed(frame, format) : std::move(frame);
}

}  // namespace pipeline_runtime::io
