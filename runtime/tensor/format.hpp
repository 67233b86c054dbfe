// Pixel formats, named as ROS names them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/tensor/type.hpp"

namespace pipeline_runtime {

struct Size {
  std::int64_t width = 0;
  std::int64_t height = 0;

  bool operator==(const Size&) const = default;
};

struct Format {
  enum class Family : std::uint8_t { gray, color, bayer, depth, packed_yuv, planar_yuv, packed_bayer };

  std::string_view name;
  Family family;
  Type type;
  int channels;
  /// The samples of a pixel ("bgra"), of a 2x2 mosaic ("rggb"), of two pixels ("yuyv") or of the chroma plane ("vu").
  /// "u/v" is a plane for each, whose rows are half as long, and so lie two to a row of the tensor.
  std::string_view order;
  int packed_bits =
      0;  ///< Of a sample in MIPI's packing: a byte for each pixel of a group, and one for their low bits.

  [[nodiscard]] bool is_yuv() const { return family == Family::packed_yuv || family == Family::planar_yuv; }
  /// Whether an element of its tensor is no pixel's sample, so that only `color` can read it.
  [[nodiscard]] bool is_encoded() const { return is_yuv() || family == Family::packed_bayer; }
  [[nodiscard]] bool has_two_chroma_planes() const { return order == "u/v"; }
  /// How many pixels side by side share bytes.
  [[nodiscard]] int group() const { return packed_bits != 0 ? 8 / (packed_bits - 8) : is_yuv() ? 2 : 1; }
  [[nodiscard]] Shape shape(Size size) const;
  /// The picture's size in a tensor of this format.
  [[nodiscard]] Size size(const Shape& shape) const;
  /// The largest size within `size` that has whole groups, and an even height where that is subsampled.
  [[nodiscard]] Size trim(Size size) const;
  /// What `trim` demands, to follow a size in a message.
  [[nodiscard]] std::string size_rule() const;
  [[nodiscard]] bool fits(Type element, const Shape& shape) const;
};

/// By its name or a ROS spelling, in any letter case; null if there is none.
const Format* find_format(std::string_view name);
/// Null if there is none.
const Format* find_format(Format::Family family, Type type, std::string_view order);
std::vector<std::string_view> format_names();

}  // namespace pipeline_runtime
