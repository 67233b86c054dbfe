#include <fmt/core.h>

#include "runtime/support/yuv.hpp"
#include "stages/stencil/window.hpp"

namespace pipeline_runtime::stages {
namespace {

using enum Format::Family;

struct Pixel {
  Value red;
  Value green;
  Value blue;
  std::optional<Value> gray;  ///< Where the input holds it.
  std::optional<Value> alpha;
};

Pixel from_yuv(const Value& y, const Value& u, const Value& v, YuvCoding coding) {
  const YuvCoding::Factors factor = coding.factors();
  const Value luma = max(y, coding.black()) * factor.luma - coding.black() * factor.luma;
  const auto channel = [&](const Value& chroma) {
    return cast(round_fixed(luma + chroma, YuvCoding::Factors::kBits), Type::u8);
  };
  return {channel((v - 128) * factor.red_v), channel((v - 128) * factor.green_v + (u - 128) * factor.green_u),
          channel((u - 128) * factor.blue_u), y};
}

/// Hue counts 2 degrees, so each sixth of the circle is 30.
Pixel from_hsv(const Value& hue, const Value& saturation, const Value& value) {
  constexpr int kWhole = 30 * 255;
  const auto channel = [&](int offset) {
    const Value turned = (hue + offset) % 180;
    return (value * (kWhole - saturation * clamp(min(turned, 120 - turned), 0, 30)) + kWhole / 2) / kWhole;
  };
  return {channel(150), channel(90), channel(30)};
}

/// In OpenCV's fixed point, whose reciprocals are rounded. An f32 quotient rounds to the same ones, with no table.
std::vector<Value> to_hsv(const Pixel& pixel) {
  constexpr int kBits = 12;
  const auto scaled = [](const Value& part, int scale, const Value& whole) {
    const Value reciprocal = cast((scale << kBits) / to_float(max(whole, 1)), Type::i32);
    return round_fixed(part * within(reciprocal, {0, scale << kBits}), kBits);
  };
  const Value value = max(max(pixel.red, pixel.green), pixel.blue);
  const Value spread = value - min(min(pixel.red, pixel.green), pixel.blue);
  const Value sixths = select(
      equal(value, pixel.red), pixel.green - pixel.blue,
      select(equal(value, pixel.green), pixel.blue - pixel.red + 2 * spread, pixel.red - pixel.green + 4 * spread));
  const Value hue = scaled(sixths, 30, spread);
  return {select(hue < 0, hue + 180, hue), scaled(spread, 255, value), value};
}

/// Bilinear.
Pixel from_mosaic(const Tensor& mosaic, const Value& x, const Value& y) {
  const Window window(mosaic, Border::mirror);
  const auto at = [&](int dx, int dy) { return window.at({y, x}, dx, dy); };
  const auto beside = [&](int dy) { return at(-1, dy) + at(1, dy); };
  const Value upright = at(0, -1) + at(0, 1);
  const auto is_in_column = [&](std::int64_t site) { return equal(x % 2, site % 2); };
  const auto is_in_row = [&](std::int64_t site) { return equal(y % 2, site / 2); };
  const auto red_or_blue = [&](std::int64_t site) {
    return select(is_in_row(site), select(is_in_column(site), at(0, 0), round_fixed(beside(0), 1)),
                  select(is_in_column(site), round_fixed(upright, 1), round_fixed(beside(-1) + beside(1), 2)));
  };
  const auto red = static_cast<std::int64_t>(mosaic.format->order.find('r'));
  const Value green = select(equal(is_in_row(red), is_in_column(red)), round_fixed(beside(0) + upright, 2), at(0, 0));
  return {red_or_blue(red), green, red_or_blue(3 - red)};
}

/// The sample at its own scale: 0 to 1023 from 10 bits.
Value unpacked(const Tensor& in, const Value& x, const Value& y) {
  const int group = in.format->group();
  const int low_levels = 1 << (in.format->packed_bits - 8);
  const Value first = x / group * (group + 1);
  Value shared = in({y, first + group});
  std::vector<Value> lows;
  for (int place = 0; place < group; ++place, shared = shared / low_levels) lows.push_back(shared % low_levels);
  return in({y, first + x % group}) * low_levels + pick(x % group, lows);
}

Pixel read_pixel(const Tensor& in, const Value& x, const Value& y) {
  const Format& format = *in.format;
  const auto place = [&](char component) { return static_cast<std::int64_t>(format.order.find(component)); };
  const Value pair = x / 2 * 2;
  switch (format.family) {
    case bayer: return from_mosaic(in, x, y);
    case planar_yuv: {
      const Size size = format.size(in.shape);
      const auto chroma = [&](char c) {
        if (!format.has_two_chroma_planes()) return in({size.height + y / 2, pair + place(c)});
        const Value half_row = y / 2 + (c == 'u' ? 0 : size.height / 2);
        return in({size.height + half_row / 2, half_row % 2 * (size.width / 2) + x / 2});
      };
      return from_yuv(in({y, x}), chroma('u'), chroma('v'), in.yuv);
    }
    case packed_yuv: {
      const auto chroma = [&](char c) { return in({y, pair + place(c) / 2, place(c) % 2}); };
      return from_yuv(in({y, x, place('y')}), chroma('u'), chroma('v'), in.yuv);
    }
    case color: {
      const auto channel = [&](char c) { return in({y, x, place(c)}); };
      if (format.order == "hsv") return from_hsv(channel('h'), channel('s'), channel('v'));
      return {channel('r'), channel('g'), channel('b'), std::nullopt,
              format.channels == 4 ? std::optional(channel('a')) : std::nullopt};
    }
    default: {
      const Value level = in({y, x, 0});
      return {level, level, level, level};
    }
  }
}

Tensor convert_color(Stage& stage) {
  Tensor in = stage.image();
  if (in.format == nullptr || in.is_depth()) {
    stage.fail(fmt::format("color reads grey, RGB, YUV or Bayer, and {} is {}; give it such a 'format'", quote(in.name),
                           in.describe()));
  }
  const Format& to =
      stage["to"].format({"mono8", "rgb8", "bgr8", "rgba8", "bgra8", "hsv8", "mono16", "rgb16", "bgr16"});
  if (in.is(packed_bayer)) {
    const Format& mosaic = *find_format(bayer, Type::u16, in.format->order);
    if (&to != &mosaic && (to.family == bayer || to.type != Type::u16))
      stage["to"].fail(
          fmt::format("is not what {} unpacks to; use {}, rgb16, bgr16 or mono16", in.format->name, mosaic.name));
    const Spec samples{.type = Type::u16,
                       .shape = mosaic.shape(in.format->size(in.shape)),
                       .format = &mosaic,
                       .geometry = in.geometry};
    const Definition sample = [&](const Index& at) { return unpacked(in, at[1], at[0]); };
    if (&to == &mosaic) return stage.result(samples, sample);
    in = stage.define(samples, sample);
  }
  if (to.family != gray && to.family != color)
    stage["to"].fail("is not grey or RGB; use mono8, rgb8, bgr8, rgba8, bgra8, a 16-bit twin or hsv8");
  if (to.type != in.type) {
    stage["to"].fail(fmt::format("is {}, and {} is {}; keep the depth here, and change it with 'scale'",
                                 name_of(to.type), quote(in.name), in.format->name));
  }
  const Spec converted{.type = to.type,
                       .shape = to.shape(in.format->size(in.shape)),
                       .format = &to,
                       .colored = to.family == color,
                       .geometry = in.geometry,
                       .map = in.map};
  return stage.result(converted, [&](const Index& at) {
    const Pixel pixel = read_pixel(in, at[1], at[0]);
    if (to.order == "hsv") return in.format == &to ? in(at) : pick(at[2], to_hsv(pixel));
    if (to.family == gray)
      return pixel.gray.value_or(round_fixed(pixel.red * 9798 + pixel.green * 19235 + pixel.blue * 3735, 15));
    const bool is_bgr = to.order[0] == 'b';
    return pick(at[2], {is_bgr ? pixel.blue : pixel.red, pixel.green, is_bgr ? pixel.red : pixel.blue,
                        pixel.alpha.value_or(range_of(to.type).high)});
  });
}

}  // namespace

void declare_color(Registry& registry) {
  registry.push_back({.op = "color",
                      .help = "Any grey, RGB, HSV, YUV or Bayer format to grey, RGB or HSV of the same depth, as "
                              "`cvtColor`. Bayer is bilinear. "
                              "Packed Bayer is unpacked to 16 bits without scaling.",
                      .example = "in: camera, to: mono8",
                      .accepts_yuv = true,
                      .parameters = {parameter::texts(
                          "to",
                          "mono8, rgb8, bgr8, rgba8, bgra8, hsv8, mono16, rgb16 or bgr16; from packed Bayer, "
                          "also its pattern's `bayer_*16`")},
                      .lower = convert_color});
}

}  // namespace pipeline_runtime::stages
