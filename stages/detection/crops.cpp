#include "stages/gather/sampling.hpp"
#include "stages/list/boxes.hpp"
#include "stages/list/lists.hpp"

namespace pipeline_runtime::stages {
namespace {

Tensor crops(Stage& stage) {
  const Tensor& image = stage.image();
  const bool is_nearest = method_of(stage) == "nearest";
  const ListReader list(stage, stage.input(1), {"x1", "y1", "x2", "y2"});
  const Matrix3 to_image = between_edges(list.to_pixels_of(image));
  const std::vector<Value> matrix = stage.live(std::vector(to_image.begin(), to_image.end()));
  const Size size = stage["size"].size();
  Spec stack = displaced(image.resampled(size, kIdentity));
  stack.shape.insert(stack.shape.begin(), stage.integer("max"));
  stack.stacked = true;
  return stage.result(stack, [&](const Index& at) {
    const Box box = mapped_box(matrix, {list(at[0], "x1"), list(at[0], "y1"), list(at[0], "x2"), list(at[0], "y2")});
    const auto source = [&](const Value& i, std::size_t edge, std::int64_t steps, std::int64_t extent) {
      return clamp(box.at(edge) + (i + 0.5F) * ((box.at(edge + 2) - box.at(edge)) / steps) - 0.5F, 0.0F,
                   static_cast<double>(extent - 1));
    };
    const std::array<Value, 2> place = {source(at[2], 0, size.width, image.shape[1]),
                                        source(at[1], 1, size.height, image.shape[0])};
    return select(at[0] < list.length(), sample_inside(stage, {at.begin() + 1, at.end()}, place, is_nearest), 0);
  });
}

}  // namespace

void declare_crops(Registry& registry) {
  registry.push_back(
      {.op = "crops",
       .help = "The parts of an image that a list's boxes cover, each resized, as a stack for a network. They are "
               "bilinear and clamped to the image, and zeros past the list's length.",
       .example = "in: [camera, boxes], size: 224x224, max: 8",
       .min_inputs = 2,
       .max_inputs = 2,
       .yields_to_custom = true,
       .reads_lists = true,
       .parameters = {parameter::size("size", "of each"),
                      parameter::integer("max", "how many the stack holds").otherwise("16").within(1, 1 << 14)},
       .lower = crops});
}

}  // namespace pipeline_runtime::stages
