#include "runtime/tensor/format.hpp"

#include <fmt/core.h>

#include <cmath>
#include <utility>

#include "pipeline_runtime/description.hpp"
#include "runtime/support/words.hpp"

namespace pipeline_runtime {
namespace {

using enum Format::Family;

constexpr std::array<Format, 32> kFormats = {{
    {"mono8", gray, Type::u8, 1, ""},
    {"mono16", gray, Type::u16, 1, ""},
    {"rgb8", color, Type::u8, 3, "rgb"},
    {"bgr8", color, Type::u8, 3, "bgr"},
    {"rgba8", color, Type::u8, 4, "rgba"},
    {"bgra8", color, Type::u8, 4, "bgra"},
    {"rgb16", color, Type::u16, 3, "rgb"},
    {"bgr16", color, Type::u16, 3, "bgr"},
    {"hsv8", color, Type::u8, 3, "hsv"},
    {"bayer_rggb8", bayer, Type::u8, 1, "rggb"},
    {"bayer_bggr8", bayer, Type::u8, 1, "bggr"},
    {"bayer_gbrg8", bayer, Type::u8, 1, "gbrg"},
    {"bayer_grbg8", bayer, Type::u8, 1, "grbg"},
    {"bayer_rggb16", bayer, Type::u16, 1, "rggb"},
    {"bayer_bggr16", bayer, Type::u16, 1, "bggr"},
    {"bayer_gbrg16", bayer, Type::u16, 1, "gbrg"},
    {"bayer_grbg16", bayer, Type::u16, 1, "grbg"},
    {"depth16", depth, Type::u16, 1, ""},
    {"depth32f", depth, Type::f32, 1, ""},
    {"yuyv", packed_yuv, Type::u8, 2, "yuyv"},
    {"uyvy", packed_yuv, Type::u8, 2, "uyvy"},
    {"nv12", planar_yuv, Type::u8, 1, "uv"},
    {"nv21", planar_yuv, Type::u8, 1, "vu"},
    {"i420", planar_yuv, Type::u8, 1, "u/v"},
    {"bayer_rggb10p", packed_bayer, Type::u8, 1, "rggb", 10},
    {"bayer_bggr10p", packed_bayer, Type::u8, 1, "bggr", 10},
    {"bayer_gbrg10p", packed_bayer, Type::u8, 1, "gbrg", 10},
    {"bayer_grbg10p", packed_bayer, Type::u8, 1, "grbg", 10},
    {"bayer_rggb12p", packed_bayer, Type::u8, 1, "rggb", 12},
    {"bayer_bggr12p", packed_bayer, Type::u8, 1, "bggr", 12},
    {"bayer_gbrg12p", packed_bayer, Type::u8, 1, "gbrg", 12},
    {"bayer_grbg12p", packed_bayer, Type::u8, 1, "grbg", 12},
}};

constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kRosSpellings = {
    {{"8uc1", "mono8"}, {"16uc1", "depth16"}, {"32fc1", "depth32f"}, {"yuv422_yuy2", "yuyv"}, {"yuv422", "uyvy"}}};

}  // namespace

Shape Format::shape(Size size) const {
  if (family == planar_yuv) return {size.height * 3 / 2, size.width};
  if (family == packed_bayer) return {size.height, size.width * packed_bits / 8};
  if (channels == 1) return {size.height, size.width};
  return {size.height, size.width, channels};
}

Size Format::size(const Shape& shape) const {
  if (family == packed_bayer) return {shape[1] * 8 / packed_bits, shape[0]};
  return {shape[1], family == planar_yuv ? shape[0] * 2 / 3 : shape[0]};
}

Size Format::trim(Size size) const {
  return {size.width / group() * group(), family == planar_yuv ? size.height / 2 * 2 : size.height};
}

std::string Format::size_rule() const {
  return is_yuv() ? fmt::format("must be even where {} is subsampled", name)
                  : fmt::format("must have a width that is a multiple of {}, as {} packs its pixels", group(), name);
}

bool Format::fits(Type element, const Shape& tensor) const {
  return element == type && tensor.size() >= 2 && shape(trim(size(tensor))) == tensor;
}

const Format* find_format(std::string_view name) {
  // Frames name their format, so this must not allocate. Every name is short enough for a string to hold in place.
  if (name.size() > std::string().capacity()) return nullptr;
  std::string wanted = lowercase(name);
  for (const auto& [spelling, meaning] : kRosSpellings) {
    if (wanted == spelling) wanted = meaning;
  }
  for (const Format& format : kFormats) {
    if (format.name == wanted) return &format;
  }
  return nullptr;
}

const Format* find_format(Format::Family family, Type type, std::string_view order) {
  for (const Format& format : kFormats) {
    if (format.family == family && format.type == type && format.order == order) return &format;
  }
  return nullptr;
}

std::vector<std::string_view> format_names() {
  std::vector<std::string_view> names;
  names.reserve(kFormats.size());
  for (const Format& format : kFormats) names.push_back(format.name);
  return names;
}

}  // namespace pipeline_runtime
