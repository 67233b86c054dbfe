#include <algorithm>
#include <cmath>

#include "stages/list/lists.hpp"
#include "stages/mask/masks.hpp"
#include "stages/primitives/components.hpp"

namespace pipeline_runtime::stages {
namespace {

constexpr std::int64_t kMaxBlobs = 1 << 20;

Value least_area(Stage& stage) {
  const Range range{1, INT32_MAX};
  if (stage.source_of("min_area") != nullptr) return max(cast(-floor(-stage.live_number("min_area")), Type::i32), 1);
  return stage.live(static_cast<std::int64_t>(std::clamp<double>(std::ceil(stage["min_area"].number()), 1, INT32_MAX)),
                    range);
}

/// The integer part is found first, since the sum has more digits than an f32.
Value mean_position(const Value& sum, const Value& area) {
  const Value total = clamp(sum, 0, std::int64_t{1} << 62);
  return to_float(total / area) + to_float(total % area) / to_float(area);
}

Results blobs(Stage& stage) {
  const Tensor mask = as_mask(stage);
  const std::int64_t most = stage.integer("max");
  const Components parts = find_components(stage, mask, stage["connectivity"].text() == "8");
  const Heaviest largest = select_heaviest(stage, parts, least_area(stage), most);
  const ComponentMoments moments = sum_moments(stage, parts, largest);
  const Tensor centroids = stage.define({Type::f32, {most, 2}}, [&](const Index& at) {
    return mean_position(moments.sums(at), max(largest.weights(at), 1));
  });
  const ListSpec columns{.columns = {"x1", "y1", "x2", "y2", "area", "x", "y"}, .pixels = pixels_of(stage.input())};
  Tensor list = list_result(stage, columns, most, largest.count, [&](const Value& row) {
    return std::vector{moments.start(row, 0),  moments.start(row, 1), moments.end(row, 0), moments.end(row, 1),
                       largest.weights({row}), centroids({row, 0}),   centroids({row, 1})};
  });
  Spec image = plane_like(stage.input(), Type::i32);
  image.classes = true;
  Tensor labels = paint_labels(stage, parts, largest, image);
  list.name.clear();
  labels.name = "labels";
  return Results({std::move(list), std::move(labels)});
}

}  // namespace

void declare_blobs(Registry& registry) {
  registry.push_back(
      {.op = "blobs",
       .help =
           "The connected parts of what is not 0, as a list `x1 y1 x2 y2 area x y`: box, pixels and centroid. The "
           "largest come first, and equal ones by their first pixel. `NAME.labels` is i32: a pixel's row plus 1, or 0.",
       .example = "in: mask, min_area: 50",
       .yields_to_custom = true,
       .parameters =
           {parameter::word("connectivity", {"8", "4"}, "with 4, a shared corner does not connect").otherwise("8"),
            parameter::number("min_area", "the fewest pixels of a blob").otherwise("1").within(0, kInfinity).live(),
            parameter::integer("max", "the list's capacity").otherwise("256").within(1, kMaxBlobs)},
       .lower = blobs});
}

}  // namespace pipeline_runtime::stages
