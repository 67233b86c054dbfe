#pragma once

#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {

/// 0xRRGGBB for a class or an id. Neighbouring numbers differ well, and black can be read on each.
inline Value color_of(const Value& number) {
  const std::vector<Value> colors = {0xFF5C4D, 0x3DDC6B, 0x4DA6FF, 0xFFD42A, 0xE070FF, 0x2EE6E0, 0xFF9A2E, 0xFF7EB6,
                                     0xB4E63C, 0xA294FF, 0xD9B380, 0x8CD9B8, 0xFFB8A8, 0xB8D9FF, 0xF0F0A0, 0xC8C8C8};
  return pick(number % std::ssize(colors), colors);
}

inline Value channel_of(const Value& color, const Value& channel) {
  return pick(channel, {color / 0x10000, color / 0x100 % 256, color % 256});
}

/// The same pixels as rgb8.
inline Spec as_rgb8(const Spec& image) {
  return {.type = Type::u8,
          .shape = {image.shape[0], image.shape[1], 3},
          .format = find_format("rgb8"),
          .colored = true,
          .geometry = image.geometry,
          .map = image.map};
}

}  // namespace pipeline_runtime::stages
