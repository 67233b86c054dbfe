// Picture files. A picture is u8 or u16, and [H,W] grey, [H,W,3] RGB or [H,W,4] RGBA.
#pragma once

#include <cstdint>
#include <string>

#include "platform/io/file.hpp"
#include "runtime/tensor/array.hpp"
#include "runtime/tensor/format.hpp"

namespace pipeline_runtime::io {

/// The stored samples: gamma and rotation are ignored, and so is alpha on grey and 16-bit pictures.
Array decode_png(std::string_view bytes, const std::string& path);
Array decode_jpeg(std::string_view bytes, const std::string& path);
/// PGM or PPM, binary or plain.
Array decode_pnm(std::string_view bytes, const std::string& path);
/// The sample that such a file calls white.
std::int64_t white_of_pnm(std::string_view bytes, const std::string& path);
/// The first page, which may also hold plain numbers of another type. `has_more` tells of further pages.
Array decode_tiff(std::string_view bytes, const std::string& path, bool& has_more);

std::string encode_png(const Array& picture);
/// u8 without alpha.
std::string encode_jpeg(const Array& picture);
/// Without alpha.
std::string encode_pnm(const Array& picture);

/// An output's samples in RGB order, with as many channels as a file holds.
Array in_true_colors(const Array& samples, const TensorInfo& tensor, std::int64_t channels);

/// A picture of zeros, unless it is too large to be a tensor.
inline Array blank_picture(Type type, std::int64_t width, std::int64_t height, std::int64_t channels,
                           const std::string& path) {
  const Shape shape = channels == 1 ? Shape{height, width} : Shape{height, width, channels};
  if (const std::string problem = shape_problem(shape); !problem.empty()) fail_on(path, "cannot be used: " + problem);
  return {type, shape};
}

inline std::int64_t channels_of(const Array& picture) { return picture.shape().size() == 3 ? picture.shape()[2] : 1; }

inline const Format& natural_format(const Array& picture) {
  const std::int64_t channels = channels_of(picture);
  if (channels == 1) return *find_format(Format::Family::gray, picture.type(), "");
  return *find_format(Format::Family::color, picture.type(), channels == 3 ? "rgb" : "rgba");
}

/// A row's first sample.
inline unsigned char* picture_row(const Array& picture, std::int64_t y) {
  return reinterpret_cast<unsigned char*>(row_of(picture.view(), y));
}

}  // namespace pipeline_runtime::io
