#include "runtime/config/input.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "runtime/config/calibration.hpp"
#include "runtime/config/limits.hpp"
#include "runtime/config/path.hpp"
#include "runtime/support/yuv.hpp"

namespace pipeline_runtime {
namespace {

void check_shape(const Shape& shape, const Place& place) {
  if (const std::string problem = shape_problem(shape); !problem.empty()) throw Mistake(place, problem);
}

void read_image_keys(const Setting& keys, InputDeclaration& input) {
  const Setting* format_key = keys.find("format");
  const Format* format = format_key != nullptr ? &format_key->format() : nullptr;
  if (format != nullptr) {
    input.format = format->name;
    if (input.type && input.type != format->type) {
      keys.require("type").fail(
          fmt::format("contradicts {}, which is {}; remove it", format->name, name_of(format->type)));
    }
    input.type = format->type;
    if (!input.shape.empty() && !format->fits(format->type, input.shape)) {
      format_key->fail(fmt::format("does not fit {}; give 'size' instead", describe(format->type, input.shape)));
    }
  }
  if (const Setting* size_key = keys.find("size")) {
    const Size size = size_key->size();
    if (!input.shape.empty()) size_key->fail("is given beside a shape; keep one of them");
    input.width = size.width;
    input.height = size.height;
    if (format != nullptr && format->trim(size) != size) {
      size_key->fail(
          fmt::format("{}, as in {}x{}", format->size_rule(), format->trim(size).width, format->trim(size).height));
    }
    if (format != nullptr) input.shape = format->shape(size);
    check_shape(format != nullptr ? input.shape : Shape{size.height, size.width}, size_key->place);
  }
  const auto choice = [&](std::string_view key, const Words& words, bool& is_given) -> std::size_t {
    const Setting* setting = keys.find(key);
    is_given = setting != nullptr;
    if (is_given && format != nullptr && !format->is_yuv()) setting->fail("only applies to YUV; remove it");
    return is_given ? setting->choice(words) : 0;
  };
  const auto space = static_cast<YuvCoding::Space>(
      choice("color_space", {kColorSpaceNames.begin(), kColorSpaceNames.end()}, input.has_color_space));
  input.bt709 = space == YuvCoding::Space::bt709;
  input.bt2020 = space == YuvCoding::Space::bt2020;
  input.full_range = choice("color_range", {"limited", "full"}, input.has_color_range) == 1;
  if (const Setting* upright = keys.find("upright")) input.upright = upright->flag();
  if (const Setting* pitch = keys.find("pitch")) input.pitch = pitch->integer({1, kMaxElements});
}

void check_integers(const Setting& values, const Numbers& numbers, Type type) {
  const Range range = range_of(type);
  for (const double number : numbers.values) {
    if (number != std::clamp(std::floor(number), static_cast<double>(range.low), static_cast<double>(range.high)))
      values.fail(fmt::format("has {}, which {} cannot hold; change it or the 'type'", number, name_of(type)));
  }
}

void read_values_keys(const Setting& keys, const Setting& values, InputDeclaration& input) {
  if (const Setting* source = keys.find("source")) source->fail("is given beside 'values'; keep one of them");
  if (keys.find("constant") != nullptr && !input.constant) keys.require("constant").fail("contradicts 'values'");
  const Numbers numbers = values.numbers();
  const Shape shape = numbers.shape.empty() ? Shape{1} : numbers.shape;
  if (!input.shape.empty() && element_count(input.shape) != element_count(shape)) {
    values.fail(
        fmt::format("has {} numbers, and the shape needs {}", element_count(shape), element_count(input.shape)));
  }
  if (input.shape.empty()) input.shape = shape;
  input.type = input.type.value_or(Type::f32);
  if (!is_float(*input.type)) check_integers(values, numbers, *input.type);
  input.constant = true;
}

void read_list_keys(const Setting& keys, InputDeclaration& input) {
  for (const std::string_view key : {"format", "size", "shape", "values", "constant", "calibration", "pitch"}) {
    if (const Setting* other = keys.find(key)) other->fail("does not apply to a list; remove it, or 'columns'");
  }
  if (input.type.value_or(Type::f32) != Type::f32) keys.require("type").fail("contradicts a list, which is f32");
  const Setting& columns = keys.require("columns");
  if (columns.kind == Setting::Kind::list && (columns.items.empty() || columns.items.size() > limits::kColumns))
    columns.fail(fmt::format("must have 1 to {} names", limits::kColumns));
  for (const Setting& column : columns.one_or_more()) {
    if (!is_identifier(column.text())) column.fail("is no name; list the columns as in [x, y, z, intensity]");
    if (std::ranges::count(input.columns, column.text()) > 0) column.fail("is there twice");
    input.columns.push_back(column.text());
  }
  const Setting& capacity = keys.require("capacity");
  input.type = Type::f32;
  input.shape = {capacity.integer({1, kMaxListCapacity}), std::ssize(input.columns)};
}

InputDeclaration read_keys(const InputEntry& entry, const std::string& folder) {
  const Setting& keys = entry.keys;
  keys.allow_keys({"format", "size", "type", "shape", "source", "values", "constant", "calibration", "color_space",
                   "color_range", "rectified", "upright", "pitch", "columns", "capacity"});
  const Setting* source = keys.find("source");
  InputDeclaration input{.name = keys.key,
                         .place = (source != nullptr ? source->place : keys.key_place).text(),
                         .source = source != nullptr ? checked_path(*source, folder) : "pattern",
                         .folder = source != nullptr && source->place.line == 0 ? "" : folder,
                         .source_sets_size = entry.source_overridden,
                         .has_calibration = keys.find("calibration") != nullptr};
  if (const Setting* constant = keys.find("constant")) input.constant = constant->flag();
  if (const Setting* type = keys.find("type")) input.type = type->type();
  if (const Setting* shape = keys.find("shape")) {
    for (const Setting& side : shape->one_or_more()) input.shape.push_back(side.integer({1, kMaxElements}));
    check_shape(input.shape, shape->place);
  }
  if (keys.find("columns") != nullptr || keys.find("capacity") != nullptr) read_list_keys(keys, input);
  read_image_keys(keys, input);
  if (const Setting* values = keys.find("values")) read_values_keys(keys, *values, input);
  return input;
}

Size picture_size(const Shape& shape, const Format* format) {
  return format != nullptr ? format->size(shape) : Size{shape[1], shape[0]};
}

Spec spec_of(const TensorInfo& info, const InputDeclaration& declared, const Place& place) {
  check_shape(info.shape, place);
  Spec spec{info.type, info.shape, find_format(info.format), declared_coding(declared)};
  if (info.type == Type::i64) throw Mistake(place, "an input cannot be i64; use i32");
  if (!info.format.empty() && (spec.format == nullptr || !spec.format->fits(spec.type, spec.shape))) {
    throw Mistake(
        place, fmt::format("{} is not an image of the format {}", describe(spec.type, spec.shape), quote(info.format)));
  }
  spec.colored = spec.is(Format::Family::color);
  if (spec.rank() == 2 || spec.rank() == 3) spec.geometry = {{.picture = picture_size(spec.shape, spec.format)}};
  return spec;
}

/// The size that the file gave an input, if the calibration is among the file's own numbers and so was meant for it.
std::optional<Size> size_as_written(const InputEntry& entry, const std::string& folder,
                                    FirstFrameReader read_first_frame) {
  const Setting& calibration = entry.keys.require("calibration");
  const auto is_written = [](const Setting& item) { return item.place.line != 0; };
  const auto is_overridden = [&](std::string_view key) {
    return calibration.find(key) != nullptr && !is_written(calibration.require(key));
  };
  if (!entry.written || calibration.kind != Setting::Kind::map || !is_written(calibration) ||
      std::ranges::all_of(Words{"fx", "fy", "cx", "cy"}, is_overridden)) {
    return std::nullopt;
  }
  try {
    const InputDeclaration written = read_keys({*entry.written}, folder);
    if (written.width != 0) return Size{written.width, written.height};
    if (written.shape.size() >= 2) return picture_size(written.shape, find_format(written.format));
    if (entry.keys.find("source") == nullptr || (!entry.told && is_written(entry.keys.require("source")))) return {};
    const TensorInfo first = read_first_frame(written).info;
    if (first.shape.size() >= 2) return picture_size(first.shape, find_format(first.format));
  } catch (const Error&) {
    return std::nullopt;  // The file's own source need not be there.
  }
  return std::nullopt;
}

/// A sensor's window may really lie beside the axis, so this is no error.
void doubt_principal_point(Input& input, const Matrix3& matrix, Size size) {
  const auto is_inside = [](double centre, std::int64_t side) {
    constexpr std::int64_t kLeastCameraSide = 32;
    return side < kLeastCameraSide || (centre > 1 && centre < static_cast<double>(side));
  };
  if (is_inside(matrix[2], size.width) && is_inside(matrix[5], size.height)) return;
  input.warnings.push_back(
      fmt::format("input {}: its calibration's centre, {:g}, {:g}, is not well inside its {}x{} pixels; check that the "
                  "numbers count pixels, and are for that size",
                  quote(input.name), matrix[2], matrix[5], size.width, size.height));
}

void add_camera(Input& input, const InputEntry& entry, const std::string& folder, FirstFrameReader read_first_frame) {
  const Setting* rectified = entry.keys.find("rectified");
  const bool is_rectified = rectified != nullptr && rectified->flag();
  const Setting* calibration = entry.keys.find("calibration");
  if (calibration == nullptr) return;
  if (input.spec.geometry.empty()) calibration->fail("needs an image, and this is " + input.spec.describe());
  const Size size = picture_size(input.spec.shape, input.spec.format);
  Size meant = size_as_written(entry, folder, read_first_frame).value_or(size);
  if (states_size(*calibration, size)) meant = size;
  const Camera camera = read_calibration(*calibration, folder, meant, is_rectified);
  doubt_principal_point(input, camera.matrix, meant);
  Geometry geometry{.camera = camera};
  if (meant != size) {
    geometry = geometry.resampled(resizing(meant, size));
    input.warnings.push_back(fmt::format(
        "input {}: its calibration is for {}x{}, and is scaled to {}x{}; that is wrong if the view is cropped instead",
        quote(input.name), meant.width, meant.height, size.width, size.height));
  }
  input.spec.geometry[0].camera = geometry.camera;
}

}  // namespace

InputDeclaration declare_input(const InputEntry& entry, const std::string& folder) {
  return about("input " + quote(entry.keys.key), [&] { return read_keys(entry, folder); });
}

Input resolve_input(const InputEntry& entry, const std::string& folder, FirstFrameReader read_first_frame) {
  const InputDeclaration declared = declare_input(entry, folder);
  Input input{declared.name};
  if (!declared.columns.empty()) {
    input.spec = {Type::f32, declared.shape};
    input.list = std::make_shared<ListSpec>(ListSpec{declared.columns});
    return input;
  }
  TensorInfo info{.type = declared.type.value_or(Type::u8), .shape = declared.shape, .format = declared.format};
  if (const Setting* values = entry.keys.find("values")) {
    input.constant.emplace(info.type, info.shape, values->numbers().values);
  } else if (entry.told && !declared.constant) {
    info = *entry.told;
  } else if (declared.constant || declared.source_sets_size || !declared.type || declared.shape.empty()) {
    SourceFrame frame = read_first_frame(declared);
    info = frame.info;
    if (declared.constant) input.constant = std::move(frame.samples);
  }

  about("input " + quote(input.name), [&] {
    input.spec = spec_of(info, declared, entry.keys.key_place);
    add_camera(input, entry, folder, read_first_frame);
  });
  return input;
}

}  // namespace pipeline_runtime
