#include "logic/incoming.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "logic/encoding.hpp"
#include "logic/outgoing.hpp"

namespace pipeline_runtime::ros {
namespace {

/// An encoding that only names numbers means what the file says, if that fits.
Form plain_form(const InputDeclaration& input, const ImageFields& image, PlainPixel pixel) {
  const Shape size = {image.height, image.width};
  const View declared = View::image(nullptr, input.format, image.width, image.height);
  const std::size_t row_bytes = image.width * pixel.channels * element_bytes(pixel.type);
  if (input.type == pixel.type && declared.rows == image.height && declared.row_bytes == row_bytes) {
    return {.format = input.format, .shape = size};
  }
  const bool wants_numbers = input.type && input.format.empty();
  const bool is_a_format = View::image(nullptr, image.encoding, image.width, image.height).rows > 0;
  if (is_a_format && !wants_numbers) return {.format = image.encoding, .shape = size};
  return {.type = pixel.type, .shape = pixel.channels == 1 ? size : Shape{image.height, image.width, pixel.channels}};
}

View dense_view(const Form& form, const Payload& data) {
  if (!form.format.empty()) return View::image(data.bytes.data(), form.format, form.shape[1], form.shape[0]);
  return View::dense(data.bytes.data(), {.type = form.type, .shape = form.shape});
}

/// Moves the origin of one row of a camera or projection matrix, and shrinks its pixels.
void crop_and_bin(std::span<double> matrix, std::size_t row, double offset, double binning) {
  const std::size_t columns = matrix.size() / 3;
  for (std::size_t column = 0; column < columns; ++column) {
    double& value = matrix[row * columns + column];
    value = (value - offset * matrix[2 * columns + column]) / binning;
  }
}

std::string_view characters_of(const Payload& data) {
  return {reinterpret_cast<const char*>(data.bytes.data()), data.bytes.size()};
}

Form list_form(const InputDeclaration& list) { return {"", Type::f32, list.shape, list.columns}; }

std::string parent_of(const std::string& topic) { return topic.substr(0, topic.rfind('/')); }

bool holds_our_topics(const std::string& space) { return space.ends_with("/in") || space.ends_with("/out"); }

bool is_finite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

}  // namespace

bool takes_images(const InputDeclaration& input) {
  return input.shape.empty() ||
         encoding_of({.type = input.type.value_or(Type::u8), .shape = input.shape, .columns = input.columns});
}

Sample read_sample(const InputDeclaration& input, const ImageFields& image) {
  const std::size_t bytes = image.data.bytes.size();
  const auto refuse = [&](std::string_view cause) {
    return Error(fmt::format("a {}x{} '{}' image with a step of {} and {} bytes of data {}", image.width, image.height,
                             image.encoding, image.step, bytes, cause));
  };
  if (image.width == 0 || image.height == 0) throw refuse("is empty");
  if (std::size_t{image.width} * image.height > bytes) throw refuse("is cut off");

  const std::optional<PlainPixel> pixel = plain_pixel(image.encoding);
  Form form = pixel ? plain_form(input, image, *pixel) : Form{image.encoding, Type::u8, {image.height, image.width}};
  View view = dense_view(form, image.data);
  if (image.encoding.empty() || view.rows == 0) throw refuse("has an encoding that no pipeline reads");
  if (image.step < view.row_bytes) throw refuse(fmt::format("needs a step of at least {}", view.row_bytes));
  if ((view.rows - 1) * image.step + view.row_bytes > bytes) throw refuse("is cut off");
  view.pitch = image.step;
  view.big_endian = image.is_bigendian;
  view.format = {};  // It points into `form`, which moves.
  return {image.header, std::move(form), view, image.data.owner};
}

Sample read_sample(const InputDeclaration& input, const CompressedImageFields& image) {
  const DecodedFrame frame = decode_image(input, image.format, characters_of(image.data));
  const Grid size = image_grid(frame.info);
  return {image.header, {.format = frame.info.format, .shape = {size.height, size.width}}, frame.view, frame.owner};
}

Sample read_sample(const InputDeclaration& input, const CloudFields& cloud) {
  const DecodedFrame frame = decode_cloud(input, cloud.layout, characters_of(cloud.data));
  return {cloud.header, list_form(input), frame.view, frame.owner};
}

Sample read_sample(const InputDeclaration& input, const TensorFields& tensor) {
  const std::size_t bytes = tensor.data.bytes.size();
  const auto refuse = [&](std::string_view cause) {
    return Error(fmt::format("a tensor '{}' [{}] with {} bytes of data {}", tensor.type, fmt::join(tensor.shape, ", "),
                             bytes, cause));
  };
  const std::optional<Type> type = type_named(tensor.type);
  if (!type) throw refuse("has a type that no pipeline reads");
  const bool is_list = !input.columns.empty();
  if (is_list && (type != Type::f32 || tensor.shape.size() != 2 || tensor.shape[1] != input.shape[1]))
    throw refuse(fmt::format("is not f32 rows of {}", fmt::join(input.columns, ", ")));
  if (is_list && tensor.shape[0] > input.shape[0])
    throw refuse(fmt::format("is longer than the input's capacity of {}", input.shape[0]));
  if (tensor.shape.empty() || std::ranges::min(tensor.shape) < (is_list ? 0 : 1)) throw refuse("is empty");
  auto needed = static_cast<double>(element_bytes(*type));  // A double does not wrap around.
  for (const std::int64_t side : tensor.shape) needed *= static_cast<double>(side);
  if (needed != static_cast<double>(bytes)) throw refuse(fmt::format("needs {:.0f}", needed));
  const Form form{.type = *type, .shape = tensor.shape};
  return {tensor.header, is_list ? list_form(input) : form, dense_view(form, tensor.data), tensor.data.owner};
}

std::optional<Calibration> read_calibration(const CameraInfoFields& info) {
  Calibration sent = info.full;
  if (sent.camera_matrix[0] == 0) return std::nullopt;
  if (!is_finite(sent.camera_matrix) || !is_finite(sent.distortion) || !is_finite(sent.rectification) ||
      !is_finite(sent.projection)) {
    throw Error("a camera_info holds a number that is not finite");
  }
  const std::uint32_t binning_x = std::max(info.binning_x, 1U);
  const std::uint32_t binning_y = std::max(info.binning_y, 1U);
  sent.width = (info.roi_width != 0 ? info.roi_width : sent.width) / binning_x;
  sent.height = (info.roi_height != 0 ? info.roi_height : sent.height) / binning_y;
  for (const auto matrix : {std::span<double>(sent.camera_matrix), std::span<double>(sent.projection)}) {
    crop_and_bin(matrix, 0, info.x_offset, binning_x);
    crop_and_bin(matrix, 1, info.y_offset, binning_y);
  }
  return sent;
}

std::string without_transport(const std::string& topic) {
  const std::string parent = parent_of(topic);
  const bool has_transport = topic.ends_with("/compressed") || topic.ends_with("/compressedDepth");
  return has_transport && !holds_our_topics(parent) ? parent : topic;
}

std::string camera_info_topic(const std::string& image_topic) {
  const std::string image = without_transport(image_topic);
  const std::string parent = parent_of(image);
  return (holds_our_topics(parent) ? image : parent) + "/camera_info";
}

}  // namespace pipeline_runtime::ros
