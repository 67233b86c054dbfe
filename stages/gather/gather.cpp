#include <fmt/core.h>

#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {
namespace {

Tensor gather(Stage& stage) {
  const Tensor& values = stage.input(0);
  const Tensor& indices = stage.input(1);
  if (is_float(indices.type))
    stage.fail(
        fmt::format("the indices {} are {}; convert them to an integer type", quote(indices.name), indices.describe()));
  const int axis = stage.axis("axis", values.rank());
  const std::int64_t extent = values.shape[axis];
  Shape shape = values.shape;
  shape.insert(shape.erase(shape.begin() + axis), indices.shape.begin(), indices.shape.end());
  return stage.result(values.rearranged(shape), [&](Index at) {
    const Value given = indices({at.begin() + axis, at.begin() + axis + indices.rank()});
    at.erase(at.begin() + axis + 1, at.begin() + axis + indices.rank());
    at[axis] = clamp(given, -extent - 1, extent) + select(given < 0, extent, 0);
    return select(is_inside(at[axis], extent), values(at), 0);
  });
}

}  // namespace

void declare_gather(Registry& registry) {
  registry.push_back({.op = "gather",
                      .help = "`numpy.take` of values (the first input) by indices (the second). A negative index "
                              "counts from the end, and one still outside reads 0.",
                      .example = "in: [scores, indices]",
                      .min_inputs = 2,
                      .max_inputs = 2,
                      .parameters = {parameter::integer("axis", "the one that is indexed").otherwise("0")},
                      .lower = gather});
}

}  // namespace pipeline_runtime::stages
