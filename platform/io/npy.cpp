#include "platform/io/npy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "platform/io/file.hpp"
#include "runtime/support/words.hpp"

namespace pipeline_runtime::io {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
/// In the order of Type.
constexpr std::array<std::string_view, 8> kCodes = {"u1", "i1", "u2", "i2", "u4", "i4", "f2", "f4"};

struct Header {
  std::string code;
  Type type = Type::u8;
  std::size_t stored_size = 0;
  bool is_big_endian = false;
  bool is_fortran = false;
  Shape shape;
};

/// What follows a key of the header's Python dictionary.
std::string_view value_of(std::string_view text, std::string_view key, const std::string& path) {
  const std::size_t start = text.find_first_not_of(": '\"", text.find(':', text.find(key)));
  if (start == std::string_view::npos)
    fail_on(path, fmt::format("has no {} in its header; save it with numpy.save", quote(key)));
  return text.substr(start);
}

Header parse_header(std::string_view text, const std::string& path) {
  const std::string_view rest = value_of(text, "descr", path);
  const std::string_view descr = rest.substr(0, rest.find_first_of("'\""));
  Header header{.code = std::string(descr.substr(descr.empty() ? 0 : 1)), .is_big_endian = descr.starts_with('>')};
  const std::string_view loaded = header.code == "b1"                          ? "u1"
                                  : header.code == "f8"                        ? "f4"
                                  : header.code == "i8" || header.code == "u8" ? "i4"
                                                                               : std::string_view(header.code);
  const auto* code = std::ranges::find(kCodes, loaded);
  if (code == kCodes.end())
    fail_on(path, fmt::format("holds {}, not plain numbers; convert it with astype", quote(descr)));
  header.type = static_cast<Type>(code - kCodes.begin());
  header.stored_size = header.code[1] - '0';
  header.is_fortran = value_of(text, "fortran_order", path).starts_with("True");

  std::string_view sides = value_of(text, "shape", path);
  sides = sides.substr(0, sides.find(')'));
  for (std::size_t at = 0; (at = sides.find_first_not_of("(, L", at)) != std::string_view::npos;) {
    const auto [end, error] =
        std::from_chars(sides.data() + at, sides.data() + sides.size(), header.shape.emplace_back());
    if (error != std::errc()) fail_on(path, "has a damaged shape in its header");
    at = end - sides.data();
  }
  if (header.shape.empty()) header.shape = {1};
  return header;
}

void check_npy_shape(const Shape& shape, const std::string& path) {
  if (const std::string problem = shape_problem(shape); !problem.empty()) fail_on(path, "cannot be used: " + problem);
}

/// Where the element that is `index` in C order lies in Fortran order.
std::int64_t fortran_index(std::int64_t index, const Shape& shape) {
  std::int64_t stored = 0;
  for (auto side = shape.rbegin(); side != shape.rend(); index /= *side++) stored = stored * *side + index % *side;
  return stored;
}

void convert(const char* samples, const Header& header, Array& array, const std::string& path) {
  for (std::int64_t i = 0; i < array.size(); ++i) {
    std::array<char, 8> bytes{};
    std::memcpy(bytes.data(), samples + (header.is_fortran ? fortran_index(i, header.shape) : i) * header.stored_size,
                header.stored_size);
    if (header.is_big_endian) std::reverse(bytes.begin(), bytes.begin() + header.stored_size);
    if (header.stored_size < bytes.size()) {
      std::memcpy(array.data() + i * header.stored_size, bytes.data(), header.stored_size);
    } else if (header.type == Type::f32) {
      array.data<float>()[i] = static_cast<float>(std::bit_cast<double>(bytes));
    } else {
      const auto integer = std::bit_cast<std::int64_t>(bytes);
      if (integer > INT32_MAX || integer < (header.code == "u8" ? 0 : INT32_MIN)) {
        fail_on(path, "holds a 64-bit integer that does not fit i32; convert it with astype");
      }
      array.data<std::int32_t>()[i] = static_cast<std::int32_t>(integer);
    }
  }
}

}  // namespace

Array decode_npy_or_empty(std::string_view bytes, const std::string& path) {
  if (bytes.starts_with("PK")) fail_on(path, "is a .npz or another archive; save the one array with numpy.save");
  if (!bytes.starts_with(kMagic)) fail_on(path, "is not a .npy file; save it with numpy.save");
  const auto take = [&](std::size_t count) {
    if (count > bytes.size()) fail_on(path, "is cut off; save or copy it again");
    const std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return taken;
  };
  const std::string_view length_bytes = take(take(kMagic.size() + 2)[kMagic.size()] == 1 ? 2 : 4);
  std::uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  const Header header = parse_header(take(length), path);
  if (std::ranges::min(header.shape) == 0) return {header.type, header.shape};
  check_npy_shape(header.shape, path);
  const std::string_view samples = take(element_count(header.shape) * header.stored_size);

  Array array(header.type, header.shape);
  if (samples.size() == array.bytes() && !header.is_big_endian && !header.is_fortran) {
    std::memcpy(array.data(), samples.data(), samples.size());
  } else {
    convert(samples.data(), header, array, path);
  }
  return array;
}

Array decode_npy(std::string_view bytes, const std::string& path) {
  Array array = decode_npy_or_empty(bytes, path);
  check_npy_shape(array.shape(), path);
  return array;
}

Array read_npy(const std::string& path) { return decode_npy(read_file(path), path); }

std::string encode_npy(const Array& array) {
  std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({},), }}",
                                   kCodes.at(static_cast<std::size_t>(array.type())), fmt::join(array.shape(), ", "));
  constexpr std::int64_t kPrefix = kMagic.size() + 4;
  header.resize(round_up(kPrefix + std::ssize(header) + 1, 64) - kPrefix, ' ');
  header.back() = '\n';
  std::string bytes(kMagic);
  bytes += {1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)};
  return bytes.append(header).append(array.data<char>(), array.bytes());
}

}  // namespace pipeline_runtime::io
