#include "logic/encoding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

namespace pipeline_runtime::ros {
namespace {

struct Element {
  Type type;
  std::string_view name;
  std::size_t bytes;
  std::string_view encoding;  ///< Before the number of channels. Empty if ROS has none.
};

constexpr std::array<Element, 8> kElements = {{
    {Type::u8, "u8", 1, "8UC"},
    {Type::i8, "i8", 1, "8SC"},
    {Type::u16, "u16", 2, "16UC"},
    {Type::i16, "i16", 2, "16SC"},
    {Type::u32, "u32", 4, ""},
    {Type::i32, "i32", 4, "32SC"},
    {Type::f16, "f16", 2, ""},
    {Type::f32, "f32", 4, "32FC"},
}};

/// ROS spells the other formats as the library does.
constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kSpellings = {
    {{"depth16", "16UC1"}, {"depth32f", "32FC1"}, {"hsv8", "8UC3"}, {"yuyv", "yuv422_yuy2"}, {"uyvy", "yuv422"}}};

constexpr std::int64_t kMaxChannels = 4;

const Element& element_of(Type type) { return *std::ranges::find(kElements, type, &Element::type); }

}  // namespace

std::string_view type_name(Type type) { return element_of(type).name; }
std::size_t element_bytes(Type type) { return element_of(type).bytes; }

std::optional<Type> type_named(std::string_view name) {
  const auto* element = std::ranges::find(kElements, name, &Element::name);
  return element != kElements.end() ? std::optional(element->type) : std::nullopt;
}

std::optional<PlainPixel> plain_pixel(std::string_view encoding) {
  if (encoding.size() < 2) return std::nullopt;
  const std::int64_t channels = encoding.back() - '0';
  const auto* element = std::ranges::find(kElements, encoding.substr(0, encoding.size() - 1), &Element::encoding);
  if (element == kElements.end() || channels < 1 || channels > kMaxChannels) return std::nullopt;
  return PlainPixel{element->type, channels};
}

std::optional<std::string> encoding_of(const TensorInfo& tensor) {
  const Shape& shape = tensor.shape;
  const bool has_pixels = shape.size() == 2 || (shape.size() == 3 && shape[2] <= kMaxChannels);
  if (!has_pixels || tensor.planar || tensor.stacked || tensor.is_list()) return std::nullopt;
  for (const auto& [format, spelling] : kSpellings) {
    if (tensor.format == format) return std::string(spelling);
  }
  if (!tensor.format.empty()) return tensor.format;
  const std::string_view prefix = element_of(tensor.type).encoding;
  if (prefix.empty()) return std::nullopt;
  return fmt::format("{}{}", prefix, shape.size() == 3 ? shape[2] : 1);
}

bool is_unknown_to_ros(std::string_view format) {
  return format == "nv12" || format == "i420" || is_packed_bayer(format);
}

bool is_packed_bayer(std::string_view format) { return format.starts_with("bayer") && format.ends_with('p'); }

}  // namespace pipeline_runtime::ros
