#include "platform/io/bag/images.hpp"

#include <fmt/core.h>

#include <cmath>

#include "platform/io/camera.hpp"
#include "platform/io/picture.hpp"
#include "platform/io/raw_frame.hpp"
#include "runtime/support/words.hpp"
#include "runtime/support/yuv.hpp"

namespace pipeline_runtime::io {
namespace {

[[noreturn]] void refuse_message(const Record& message, const std::string& problem) {
  fail_on(message.bytes()->path, fmt::format("has, {}, {}", message.place(), problem));
}

/// For an encoding such as 8UC3, which says nothing of what its numbers mean.
std::optional<TensorInfo> plain_numbers(const ImageMessage& image) {
  constexpr std::array<std::pair<std::string_view, Type>, 6> kElements = {{{"8UC", Type::u8},
                                                                           {"8SC", Type::i8},
                                                                           {"16UC", Type::u16},
                                                                           {"16SC", Type::i16},
                                                                           {"32SC", Type::i32},
                                                                           {"32FC", Type::f32}}};
  for (const auto& [start, type] : kElements) {
    if (!image.encoding.starts_with(start) || image.encoding.size() != start.size() + 1) continue;
    const int channels = image.encoding.back() - '0';
    if (channels < 1 || channels > kMaxPixelChannels) break;
    TensorInfo numbers{.type = type, .shape = {image.size.height, image.size.width}};
    if (channels > 1) numbers.shape.push_back(channels);
    return numbers;
  }
  return std::nullopt;
}

TensorInfo tensor_of(const ImageMessage& image, const InputDeclaration& input) {
  const Format* own = find_format(image.encoding);
  const std::optional<TensorInfo> plain = plain_numbers(image);
  if (own == nullptr && !plain)
    refuse_message(image.data, fmt::format("an image encoded as {}, which is no format", quote(image.encoding)));
  if (own != nullptr && own->trim(image.size) != image.size)
    refuse_message(image.data,
                   fmt::format("an image of {}x{}, which {}", image.size.width, image.size.height, own->size_rule()));
  TensorInfo tensor =
      own != nullptr ? TensorInfo{"", own->type, own->shape(image.size), std::string(own->name)} : *plain;
  // Drivers send depth and mosaics as grey, too.
  const bool is_vague = plain || own->family == Format::Family::gray;
  const Format* declared = find_format(input.format);
  const bool fits = declared != nullptr
                        ? declared->fits(tensor.type, tensor.shape) && (plain || !declared->is_encoded())
                        : plain && input.type;
  if (is_vague && fits) tensor.format = input.format;
  tensor.name = input.name;
  return tensor;
}

/// The 12 bytes before compressed_depth_image_transport's PNG hold the two numbers that turn it into metres.
Array decode_depth(Record data, bool is_inverse) {
  data.is_big_endian = false;
  data.skip(sizeof(std::int32_t));
  const auto scale = data.number<float>();
  const auto offset = data.number<float>();
  Array stored = decode_png(data.rest(), data.bytes()->path);
  if (stored.type() != Type::u16 || channels_of(stored) != 1) data.fail_as_damaged("a depth image is not 16-bit grey");
  if (!is_inverse) return stored;
  Array metres(Type::f32, stored.shape());
  std::transform(
      stored.data<std::uint16_t>(), stored.data<std::uint16_t>() + stored.size(), metres.data<float>(),
      [&](std::uint16_t inverse) { return inverse != 0 ? scale / (static_cast<float>(inverse) - offset) : NAN; });
  return metres;
}

void swap_red_and_blue(Array& picture) {
  with_storage(picture.type(), [&]<class T>(T) {
    const std::int64_t channels = channels_of(picture);
    T* const end = picture.data<T>() + picture.size();
    for (T* pixel = picture.data<T>(); pixel != end; pixel += channels) std::swap(pixel[0], pixel[2]);
  });
}

/// image_transport's `format` is as "bgr8; jpeg compressed bgr8". Other senders say only "jpeg".
Array decode_compressed(CompressedImageMessage image, const Format*& format, YuvCoding coding) {
  const std::size_t split = image.format.find(';');
  const Format* original = split != std::string::npos ? find_format(image.format.substr(0, split)) : nullptr;
  const auto says = [&](std::string_view words) { return image.format.find(words) != std::string::npos; };
  if (says("compressedDepth") && !says("rvl")) {
    Array depth = decode_depth(image.data, original != nullptr && original->type == Type::f32);
    if (format == nullptr) format = find_format(Format::Family::depth, depth.type(), "");
    return depth;
  }
  const std::string& path = image.data.bytes()->path;
  const std::string bytes = image.data.rest();
  const bool is_png = bytes.starts_with("\x89PNG");
  if (!is_png && !bytes.starts_with("\xFF\xD8"))
    refuse_message(image.data,
                   fmt::format("an image compressed as {}; only JPEG and PNG are read", quote(image.format)));
  Array picture = is_png ? decode_png(bytes, path) : decode_jpeg(bytes, path);
  const bool is_gray = channels_of(picture) == 1;
  // Such a sender gave RGB to an encoder that takes BGR.
  if (!is_gray && says("compressed rgb")) swap_red_and_blue(picture);
  const bool is_original_there = original != nullptr && original->type == picture.type() && !original->is_encoded() &&
                                 (original->channels == 1) == is_gray;
  if (format == nullptr) format = is_original_there ? original : &natural_format(picture);
  if (format->order == "bgr" && format->fits(picture.type(), picture.shape())) {
    swap_red_and_blue(picture);
    return picture;
  }
  return format->family == Format::Family::depth ? std::move(picture) : as_from_camera(picture, *format, coding);
}

}  // namespace

MessageFrame frame_of_image(const Record& message, const InputDeclaration& input) {
  const ImageMessage image = read_image(message);
  const TensorInfo tensor = tensor_of(image, input);
  if (const std::string problem = shape_problem(tensor.shape); !problem.empty()) message.fail_as_damaged(problem);
  const RawFrame raw(tensor, image.step, image.is_big_endian);
  if (image.step < raw.row_bytes() || image.data.left() < raw.least_bytes()) {
    message.fail_as_damaged(fmt::format("an image of {}x{} {} has a step of {}, and {} bytes", image.size.width,
                                        image.size.height, quote(image.encoding), image.step, image.data.left()));
  }
  return {tensor, [raw, stored = image.data](const View& to) {
            Record data = stored;
            if (raw.lies_as(to)) return data.read({static_cast<char*>(to.data), raw.least_bytes()});
            raw.copy(data.take(raw.least_bytes()).rest().data(), to);
          }};
}

MessageFrame frame_of_compressed_image(const Record& message, const InputDeclaration& input) {
  const auto [info, samples] = decompress(read_compressed_image(message), input);
  return {info, [samples = samples](const View& to) { copy_rows(samples->view(), to); }};
}

Decompressed decompress(const CompressedImageMessage& image, const InputDeclaration& input) {
  const Format* format = find_format(input.format);
  const auto samples = std::make_shared<Array>(decode_compressed(image, format, declared_coding(input)));
  if (!format->fits(samples->type(), samples->shape())) {
    refuse_message(image.data, fmt::format("an image of {}, which is not {}; change the input's format, or remove it",
                                           describe(samples->type(), samples->shape()), format->name));
  }
  return {{input.name, samples->type(), samples->shape(), std::string(format->name)}, samples};
}

}  // namespace pipeline_runtime::io
