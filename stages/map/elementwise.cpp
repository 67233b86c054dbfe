#include "stages/map/elementwise.hpp"

#include <fmt/core.h>

namespace pipeline_runtime::stages {

Definition per_channel(Stage& stage, std::string_view key, const Spec& image) {
  const Tensor* source = stage.source_of(key);
  const std::vector<double> numbers = source != nullptr ? std::vector<double>{} : stage[key].numbers().values;
  const std::int64_t count = source != nullptr ? element_count(source->shape) : std::ssize(numbers);
  const int axis = image.channel_axis();
  if (count != 1 && count != image.channels()) {
    stage[key].fail(fmt::format("has {} numbers, and {} has {} channel(s); give one, or one for each", count,
                                image.describe(), image.channels()));
  }
  if (source != nullptr) {
    return [=](const Index& at) { return to_float(source->in_order_as({count})({count > 1 ? at[axis] : 0})); };
  }
  if (count == 1) return [value = stage.live(numbers[0])](const Index&) { return value; };
  if (image.channels() > kMaxPixelChannels) {
    return [axis, table = stage.live_table(Type::f32, {image.channels()}, numbers)](const Index& at) {
      return table({at[axis]});
    };
  }
  return [axis, values = stage.live(numbers)](const Index& at) { return pick(at[axis], values); };
}

Definition broadcast(const Stage& stage, const Tensor& second, const Spec& first) {
  if (first.rank() == 3 && first.channel_axis() == 2 && second.rank() == 2 && second.size() == first.size()) {
    return [second](const Index& at) { return second({at[0], at[1]}); };
  }
  // Leading axes of 1 change nothing.
  const int skipped = first.rank() - second.rank();
  for (int axis = 0; axis < second.rank(); ++axis) {
    if (second.shape[axis] == 1 || (axis + skipped >= 0 && second.shape[axis] == first.shape[axis + skipped])) continue;
    stage.fail(
        fmt::format("{} is {}, which does not broadcast to {}; make the shapes agree, with the larger input first",
                    quote(second.name), second.describe(), first.describe()));
  }
  return [second, skipped](const Index& at) {
    Index index(second.rank());
    for (int axis = 0; axis < second.rank(); ++axis) index[axis] = second.shape[axis] == 1 ? 0 : at[axis + skipped];
    return second(index);
  };
}

Spec recomputed_input(const Stage& stage, Type type) {
  Spec result = stage.input().recomputed(type);
  for (const Tensor& other : stage.inputs()) {
    if (!result.map && other.with_channels(1).shape == result.with_channels(1).shape) result.map = other.map;
  }
  return result;
}

Tensor map_result(Stage& stage, Type natural, const Definition& definition) {
  const Tensor result{stage.result_spec(recomputed_input(stage, natural))};
  return stage.define(result, [&](const Index& at) {
    const Value value = cast(definition(at), result.type);
    Value is_known = 1;
    for (const Tensor& input : stage.inputs()) {
      if (result.is_depth() && input.is_depth())
        is_known = is_known && input.is_valid(broadcast(stage, input, result)(at));
    }
    return select(is_known || !result.is_valid(value), value, result.invalid());
  });
}

}  // namespace pipeline_runtime::stages
