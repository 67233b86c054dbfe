#include "platform/io/bag/messages.hpp"

#include <fmt/core.h>

#include <vector>

#include "runtime/support/words.hpp"

namespace pipeline_runtime::io {
namespace {

/// Takes the fields that follow a message's header.
class Cdr {
 public:
  explicit Cdr(Record message) : fields_(std::move(message)) {
    const std::string kind = fields_.text(4);
    const bool is_version_2 = kind[1] == 6 || kind[1] == 7;
    if (kind[0] != 0 || (kind[1] != 0 && kind[1] != 1 && !is_version_2))
      fields_.fail_as_damaged("a message is not plain CDR");
    fields_.is_big_endian = kind[1] % 2 == 0;
    widest_alignment_ = is_version_2 ? 4 : 8;
    start_ = fields_.position();
    stamp = std::chrono::seconds(number<std::int32_t>());
    stamp += std::chrono::nanoseconds(number<std::uint32_t>());
    text();  // Its frame of reference.
  }

  template <class Number>
  Number number() {
    fields_.skip((start_ - fields_.position()) % std::min(sizeof(Number), widest_alignment_));
    return fields_.number<Number>();
  }

  std::vector<double> reals(std::size_t count) {
    constexpr std::size_t kMostReals = 1024;
    if (count > kMostReals) fields_.fail_as_damaged(fmt::format("a calibration has {} coefficients", count));
    std::vector<double> values(count);
    for (double& value : values) value = number<double>();
    return values;
  }

  std::string text() {
    const std::string terminated = fields_.text(number<std::uint32_t>());
    return terminated.substr(0, terminated.find('\0'));
  }

  Record bytes() { return fields_.take(number<std::uint32_t>()); }

  std::chrono::nanoseconds stamp{};

 private:
  Record fields_;
  std::uint64_t start_ = 0;
  std::size_t widest_alignment_ = 0;
};

CloudField cloud_field(const PointField& field, std::uint64_t step) {
  // By PointField's numbers, from INT8 to BOOL.
  constexpr std::string_view kKinds = "?IUIUIUFFIUU";
  constexpr std::array<std::uint8_t, kKinds.size()> kSizes = {0, 1, 1, 2, 2, 4, 4, 4, 8, 8, 8, 1};
  const std::size_t type = field.datatype < kKinds.size() ? field.datatype : 0;
  return {field.name, kKinds[type], kSizes[type], field.count, field.offset, step};
}

PointField read_point_field(Cdr& fields) {
  return {fields.text(), fields.number<std::uint32_t>(), fields.number<std::uint8_t>(), fields.number<std::uint32_t>()};
}

}  // namespace

std::chrono::nanoseconds read_stamp(const Record& message) { return Cdr(message).stamp; }

ImageMessage read_image(const Record& message) {
  Cdr fields(message);
  const auto height = fields.number<std::uint32_t>();
  return {{fields.number<std::uint32_t>(), height},
          fields.text(),
          fields.number<std::uint8_t>() != 0,
          fields.number<std::uint32_t>(),
          fields.bytes()};
}

CompressedImageMessage read_compressed_image(const Record& message) {
  Cdr fields(message);
  return {fields.text(), fields.bytes()};
}

CloudMessage read_cloud(const Record& message) {
  constexpr std::uint32_t kMostFields = 4096;
  Cdr fields(message);
  PointLayout cloud;
  cloud.height = fields.number<std::uint32_t>();
  cloud.width = fields.number<std::uint32_t>();
  const auto count = fields.number<std::uint32_t>();
  if (count > kMostFields) message.fail_as_damaged(fmt::format("a cloud has {} fields", count));
  while (cloud.fields.size() < count) cloud.fields.push_back(read_point_field(fields));
  cloud.is_big_endian = fields.number<std::uint8_t>() != 0;
  cloud.point_step = fields.number<std::uint32_t>();
  cloud.row_step = fields.number<std::uint32_t>();
  return checked_cloud(cloud, fields.bytes());
}

CloudMessage checked_cloud(const PointLayout& points, const Record& data) {
  CloudLayout cloud{{}, points.width, points.height, points.row_step, points.is_big_endian};
  const std::uint64_t point_step = points.point_step;
  if (cloud.width * cloud.height == 0) return {cloud, data};

  // Drivers often get the step of a single row wrong, and nothing needs it.
  const std::uint64_t row_bytes = cloud.width * point_step;
  if ((cloud.height > 1 && cloud.row_step < row_bytes) || row_bytes > data.left() ||
      (cloud.height - 1) * cloud.row_step > data.left() - row_bytes) {
    data.fail_as_damaged(fmt::format("a cloud of {}x{} has a point_step of {}, a row_step of {}, and {} bytes",
                                     cloud.width, cloud.height, point_step, cloud.row_step, data.left()));
  }
  for (const PointField& given : points.fields) {
    const CloudField& field = cloud.fields.emplace_back(cloud_field(given, point_step));
    if (field.offset + field.size > point_step)
      data.fail_as_damaged(fmt::format("the field {} lies outside its point", quote(field.name)));
  }
  return {cloud, data};
}

std::string read_camera_info(const Record& message) {
  Record(message).read({});  // Tests the checksum.
  Cdr fields(message);
  std::string keys;
  const auto add_sides = [&](std::initializer_list<std::string_view> names) {
    for (const std::string_view name : names) keys += fmt::format("{}: {}, ", name, fields.number<std::uint32_t>());
  };
  const auto add_reals = [&](std::string_view name, std::size_t count) {
    std::vector<double> values = fields.reals(count);
    keys += fmt::format("{}: [", name);
    // With fmt::join, gcc 13 warns inside fmt 9.
    for (const double value : values) keys += fmt::format("{}, ", value);
    keys += "], ";
    return values;
  };
  add_sides({"image_height", "image_width"});
  const std::string model = fields.text();
  const bool is_word = std::ranges::all_of(model, [](char c) {
    return c == '-' || is_identifier(std::string{'a', c});
  });
  keys += fmt::format("distortion_model: \"{}\", ", is_word ? model : "?");
  add_reals("distortion_coefficients", fields.number<std::uint32_t>());
  if (add_reals("camera_matrix", 9)[0] == 0) return {};
  add_reals("rectification_matrix", 9);
  add_reals("projection_matrix", 12);
  add_sides({"binning_x", "binning_y"});
  keys += "roi: {";
  add_sides({"x_offset", "y_offset", "height", "width"});
  return "{" + keys + "}}";
}

}  // namespace pipeline_runtime::io
