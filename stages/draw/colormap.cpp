#include <fmt/core.h>

#include "stages/draw/palette.hpp"

namespace pipeline_runtime::stages {
namespace {

/// Every fifth colour of Turbo, by Anton Mikhailov at Google. Those between are within 1 of a straight line.
constexpr int kTurboStep = 5;
constexpr std::array<int, 52> kTurbo = {
    0x30123B, 0x36215F, 0x3B2F80, 0x3F3E9C, 0x424BB5, 0x4559CB, 0x4666DD, 0x4773EB, 0x4680F6, 0x458CFD, 0x4099FF,
    0x38A5FB, 0x2FB2F4, 0x27BEE9, 0x1FC9DD, 0x1AD4D0, 0x18DDC2, 0x1AE4B6, 0x22EBAA, 0x2FF19B, 0x3FF68A, 0x52FA7A,
    0x65FD69, 0x79FE59, 0x8BFF4B, 0x9CFE40, 0xA9FB39, 0xB7F735, 0xC3F134, 0xD0EA34, 0xDBE236, 0xE5D938, 0xEECF3A,
    0xF5C53A, 0xFABA39, 0xFDAE35, 0xFEA130, 0xFE932A, 0xFC8423, 0xF9751D, 0xF46617, 0xEF5811, 0xE84B0C, 0xE14109,
    0xD83706, 0xCE2D04, 0xC32503, 0xB71D02, 0xA91601, 0x9B0F01, 0x8B0902, 0x7A0403};

std::vector<double> turbo_colors() {
  std::vector<double> colors;
  for (int level = 0; level < 256; ++level) {
    const int part = level % kTurboStep;
    const int below = kTurbo.at(level / kTurboStep);
    const int above = kTurbo.at(ceil_div(level, kTurboStep));
    int color = 0;
    for (const int shift : {0, 8, 16}) {
      const int sum = (below >> shift & 255) * (kTurboStep - part) + (above >> shift & 255) * part;
      color |= (sum + kTurboStep / 2) / kTurboStep << shift;
    }
    colors.push_back(color);
  }
  return colors;
}

Tensor colormap(Stage& stage) {
  const Tensor& in = stage.input();
  const Shape plane(in.shape.end() - std::min(in.rank(), 2), in.shape.end());
  const bool has_last_channel = in.rank() == 3 && in.shape[2] == 1 && !in.planar && !in.stacked;
  if (!has_last_channel && (in.rank() < 2 || element_count(plane) != element_count(in.shape))) {
    stage.fail(fmt::format("colormap reads an image of one channel, and {} is {}; take one with 'slice' or 'expr'",
                           quote(in.name), in.describe()));
  }
  Spec image = in;
  image.shape = has_last_channel ? Shape{in.shape[0], in.shape[1]} : plane;
  const LiveNumbers range = stage.live_numbers("range");
  if (range.values.size() != 2)
    stage["range"].fail("must be two numbers: the one that is blue, and the one that is red");
  const Value span = range.values[1] - range.values[0];
  if (range.known && static_cast<float>(range.known->at(0)) == static_cast<float>(range.known->at(1)))
    stage["range"].fail("is empty; give two different numbers");
  stage.check_each_frame("range", !equal(span, 0));
  const Tensor colors = stage.table(Type::i32, {256}, turbo_colors());
  return stage.result(as_rgb8(image), [&](const Index& at) {
    const Value x = in.in_order_as(image.shape)({at[0], at[1]});
    const Value color = within(colors({cast((x - range.values[0]) * (255.0F / span), Type::u8)}), {0, 0xFFFFFF});
    return channel_of(select(in.is_valid(x), color, 0), at[2]);
  });
}

}  // namespace

void declare_colormap(Registry& registry) {
  registry.push_back(
      {.op = "colormap",
       .help = "One channel as rgb8, in Turbo's colours from blue to red. NaN and invalid depth are black.",
       .example = "in: depth, range: [0.5, 6]",
       .yields_to_custom = true,
       .parameters = {parameter::numbers("range", "[blue, red], in the tensor's own units").live()},
       .lower = colormap});
}

}  // namespace pipeline_runtime::stages
