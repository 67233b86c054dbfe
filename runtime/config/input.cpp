#include "runtime/config/input.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "runtime/config/calibration.hpp"
#include "runtime/config/path.hpp"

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
      size_key->fail(fmt::format("must be even where {} is subsampled, as in {}x{}", format->name,
                                 format->trim(size).width, format->trim(size).height));
    }
    if (format != nullptr) input.shape = format->shape(size);
    check_shape(format != nullptr ? input.shape : Shape{size.height, size.width}, size_key->place);
  }
  const auto is_second = [&](std::string_view key, const Words& words) {
    const Setting* setting = keys.find(key);
    if (setting != nullptr && format != nullptr && !format->is_yuv()) setting->fail("only applies to YUV; remove it");
    return setting != nullptr && setting->choice(words) == 1;
  };
  input.bt709 = is_second("color_space", {"bt601", "bt709"});
  input.full_range = is_second("color_range", {"limited", "full"});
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

InputDeclaration read_keys(const InputEntry& entry, const std::string& folder) {
  const Setting& keys = entry.keys;
  keys.allow_keys(
      {"format", "size", "type", "shape", "source", "values", "constant", "calibration", "color_space", "color_range"});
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
  read_image_keys(keys, input);
  if (const Setting* values = keys.find("values")) read_values_keys(keys, *values, input);
  return input;
}

Spec spec_of(const TensorInfo& info, const InputDeclaration& declared, const Place& place) {
  check_shape(info.shape, place);
  Spec spec{info.type, info.shape, find_format(info.format), {declared.bt709, declared.full_range}};
  if (info.type == Type::i64) throw Mistake(place, "an input cannot be i64; use i32");
  if (!info.format.empty() && (spec.format == nullptr || !spec.format->fits(spec.type, spec.shape))) {
    throw Mistake(
        place, fmt::format("{} is not an image of the format {}", describe(spec.type, spec.shape), quote(info.format)));
  }
  spec.colored = spec.is(Format::Family::color);
  if (spec.rank() == 2 || spec.rank() == 3) spec.geometry.resize(1);
  return spec;
}

}  // namespace

InputDeclaration declare_input(const InputEntry& entry, const std::string& folder) {
  return about("input " + quote(entry.keys.key), [&] { return read_keys(entry, folder); });
}

Input resolve_input(const InputEntry& entry, const std::string& folder, const Environment& environment) {
  const InputDeclaration declared = declare_input(entry, folder);
  Input input{declared.name};
  TensorInfo info{.type = declared.type.value_or(Type::u8), .shape = declared.shape, .format = declared.format};
  if (const Setting* values = entry.keys.find("values")) {
    input.constant.emplace(info.type, info.shape, values->numbers().values);
  } else if (entry.told && !declared.constant) {
    info = *entry.told;
  } else if (declared.constant || declared.source_sets_size || !declared.type || declared.shape.empty()) {
    SourceFrame frame = environment.read_first_frame(declared);
    info = frame.info;
    if (declared.constant) input.constant = std::move(frame.samples);
  }

  about("input " + quote(input.name), [&] {
    input.spec = spec_of(info, declared, entry.keys.key_place);
    const Setting* calibration = entry.keys.find("calibration");
    if (calibration == nullptr) return;
    if (input.spec.geometry.empty()) calibration->fail("needs an image, and this is " + input.spec.describe());
    const Size size = input.spec.format != nullptr ? input.spec.format->size(input.spec.shape) : input.spec.size();
    input.spec.geometry[0].camera = read_calibration(*calibration, folder, size);
  });
  return input;
}

}  // namespace pipeline_runtime
