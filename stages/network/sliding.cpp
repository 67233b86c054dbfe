#include "stages/network/sliding.hpp"

#include <fmt/core.h>

namespace pipeline_runtime::stages {

Parameter padding_parameter(std::string_view help) {
  return parameter::integers("padding", help).otherwise("0").within(0, 1 << 20);
}

const Tensor& feature_maps(const Stage& stage) {
  const Tensor& in = stage.input();
  if (in.is_interleaved() && is_float(in.type)) {
    stage.fail(fmt::format("{} reads [C,H,W] or [N,C,H,W], and {} is {}, with its colours last; put 'planar' before it",
                           stage.op(), quote(in.name), in.describe()));
  }
  if (!is_float(in.type) || in.rank() < 3) {
    stage.fail(
        fmt::format("{} reads f32 or f16 [C,H,W] or [N,C,H,W], and {} is {}; put 'convert' and 'planar' before it",
                    stage.op(), quote(in.name), in.describe()));
  }
  stage.require_blendable();
  return in;
}

Sliding::Sliding(const Stage& stage, Size window, Size stride, Size dilation)
    : in_(feature_maps(stage)), window_(window), stride_(stride), dilation_(dilation) {
  std::vector<std::int64_t> padding;
  for (const Setting& side : stage["padding"].one_or_more()) padding.push_back(side.integer(range_of(Type::i32)));
  if (padding.size() == 1) padding.resize(4, padding[0]);
  if (padding.size() != 4) stage["padding"].fail("must be one number, or [top, left, bottom, right]");
  before_ = {padding[1], padding[0]};
  const Size spare = {in_.shape.back() + padding[1] + padding[3] - (window.width - 1) * dilation.width - 1,
                      in_.shape[in_.rank() - 2] + padding[0] + padding[2] - (window.height - 1) * dilation.height - 1};
  if (spare.width < 0 || spare.height < 0) {
    stage.fail(fmt::format("the {}x{} window does not fit into {}; add 'padding'", window.width, window.height,
                           in_.describe()));
  }
  size_ = {spare.width / stride.width + 1, spare.height / stride.height + 1};
}

Spec Sliding::result(std::int64_t channels) const {
  Spec spec{
      .type = in_.type, .shape = {channels, size_.height, size_.width}, .planar = true, .stacked = in_.rank() == 4};
  if (spec.stacked) spec.shape.insert(spec.shape.begin(), in_.shape[0]);
  const auto real = [](std::int64_t integer) { return static_cast<double>(integer); };
  const Matrix3 to_centre = {real(stride_.width),
                             0,
                             real((window_.width - 1) * dilation_.width) / 2 - real(before_.width),
                             0,
                             real(stride_.height),
                             real((window_.height - 1) * dilation_.height) / 2 - real(before_.height),
                             0,
                             0,
                             1};
  spec.map = in_.resampled(size_, to_centre).map;
  if (spec.stacked != in_.stacked && in_.shape[0] != 1) return spec;
  for (const Geometry& image : in_.geometry) spec.geometry.push_back(image.resampled(to_centre));
  return spec;
}

Sliding::Sample Sliding::sample(Index at, const Value& channel, const Value& column, const Value& row) const {
  const int x = in_.rank() - 1;
  at[x] = at[x] * stride_.width + column * dilation_.width - before_.width;
  at[x - 1] = at[x - 1] * stride_.height + row * dilation_.height - before_.height;
  at[x - 2] = channel;
  return {in_(at), is_inside(at[x], in_.shape[x]) && is_inside(at[x - 1], in_.shape[x - 1])};
}

Sliding::Sample Sliding::sample_along(const Tensor& tensor, Index at, int direction, const Value& tap) const {
  const auto side = [&](Size size) { return direction == 0 ? size.width : size.height; };
  const int axis = in_.rank() - 1 - direction;
  at[axis] = at[axis] * side(stride_) + tap * side(dilation_) - side(before_);
  return {tensor(at), is_inside(at[axis], in_.shape[axis])};
}

}  // namespace pipeline_runtime::stages
