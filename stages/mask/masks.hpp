// What the stages that read masks share.
#pragma once

#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {

/// The first input, which must be an image with one channel.
const Tensor& one_channel_image(const Stage& stage);

/// A u8 image that is 0 just where the first input is.
Tensor as_mask(Stage& stage);

/// One channel of new numbers in the places of an image's pixels.
inline Spec plane_like(const Spec& image, Type type) {
  Spec plane = image.with_channels(1).recomputed(type);
  plane.format = nullptr;
  return plane;
}

/// `exp(-x)` for x from 0, within 4e-7, and 0 for NaN. Unlike Op::exp, it has the same bytes on every back end.
Value decay(const Value& x);

}  // namespace pipeline_runtime::stages
