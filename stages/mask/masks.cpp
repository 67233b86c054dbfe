#include "stages/mask/masks.hpp"

#include <fmt/core.h>

#include <numbers>

namespace pipeline_runtime::stages {

const Tensor& one_channel_image(const Stage& stage) {
  const Tensor& in = stage.image();
  if (in.channels() != 1) {
    stage.fail(fmt::format("{} reads one channel, and {} is {}; make one with 'color', 'in_range' or 'expr'",
                           stage.op(), quote(in.name), in.describe()));
  }
  return in;
}

Tensor as_mask(Stage& stage) {
  const Tensor& in = one_channel_image(stage);
  return in.type == Type::u8 ? in
                             : stage.define({Type::u8, in.shape}, [&](const Index& at) { return !equal(in(at), 0); });
}

// As 2^whole * 2^fraction. Adding 1.5 * 2^23 rounds the exponent, and leaves it in the sum's lowest bits.
Value decay(const Value& x) {
  constexpr float kShifter = 0x1.8p23F + 127;
  const Value exponent = max(x * -std::numbers::log2e, -127.0F);
  const Value shifted = exponent + kShifter;
  const Value fraction = exponent - (shifted - kShifter);
  Value power = 1.3264727e-3F;
  for (const float coefficient : {9.671513e-3F, 5.5507336e-2F, 2.4022242e-1F, 6.93147e-1F, 1.0F})
    power = fma(power, fraction, coefficient);
  constexpr std::int64_t kBitsOfLeast = 0x4B40'0000;
  const Value biased = within(make(Op::bits_of, {shifted}), {kBitsOfLeast, kBitsOfLeast + 127}) - kBitsOfLeast;
  return power * make(Op::from_bits, {biased * (1 << 23)});
}

}  // namespace pipeline_runtime::stages
