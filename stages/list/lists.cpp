#include "stages/list/lists.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace pipeline_runtime::stages {
namespace {

LensState lens_of(const Geometry& geometry) { return geometry.camera ? geometry.camera->state : LensState::raw; }

}  // namespace

ListReader::ListReader(const Stage& stage, const Tensor& tensor, const Words& needed)
    : stage_(stage), tensor_(tensor), columns_(needed.begin(), needed.end()), length_(tensor.shape[0]) {
  if (tensor.list) {
    columns_ = tensor.list->columns;
    length_ = clamp(stage.count_of(tensor)({0}), 0, capacity());
  }
  const bool is_table = tensor.type == Type::f32 && tensor.rank() == 2 && tensor.shape[1] >= std::ssize(needed);
  if (is_table && std::ranges::all_of(needed, [&](std::string_view column) { return has(column); })) return;
  stage.fail(fmt::format("{} needs a list with the columns {}, or f32 rows that start with those, and {} {}",
                         stage.op(), fmt::join(needed, " "), quote(tensor.name),
                         tensor.list ? fmt::format("has {}", fmt::join(columns_, " ")) : "is " + tensor.describe()));
}

bool ListReader::has(std::string_view column) const { return std::ranges::count(columns_, column) > 0; }

Value ListReader::operator()(const Value& row, std::string_view column) const {
  return tensor_({row, std::int64_t{std::ranges::find(columns_, column) - columns_.begin()}});
}

Matrix3 ListReader::to_pixels_of(const Tensor& image) const {
  if (!tensor_.list || !tensor_.list->pixels || stage_.origin_of(tensor_) != stage_.origin_of(image)) return kIdentity;
  return between_pixels(stage_, tensor_, *tensor_.list->pixels, image);
}

Matrix3 between_pixels(const Stage& stage, const Tensor& from, const Geometry& own, const Tensor& image) {
  const std::optional<Geometry> other = pixels_of(image);
  const std::optional<Matrix3> from_input = other ? inverse(other->transform) : std::nullopt;
  if (!from_input || lens_of(*other) != lens_of(own)) {
    stage.fail(
        fmt::format("the positions in {} cannot be mapped to the pixels of {}, since {}; use the image that "
                    "it was made from",
                    quote(from.name), quote(image.name),
                    from_input ? "only one of them has had the lens corrected" : "their place is not known"));
  }
  return other->transform == own.transform ? kIdentity : product(*from_input, own.transform);
}

Tensor list_result(Stage& stage, ListSpec list, std::int64_t capacity, const Tensor& count,
                   const std::function<std::vector<Value>(const Value& row)>& row) {
  const Tensor rows = stage.define({Type::f32, {capacity, std::ssize(list.columns)}}, [&](const Index& at) {
    std::vector<Value> columns = row(at[0]);
    for (Value& column : columns) column = to_float(column);
    return select(at[0] < count({0}), pick(at[1], columns), 0.0F);
  });
  return stage.as_list(rows, count, std::move(list));
}

std::optional<Geometry> pixels_of(const Spec& image) {
  return image.geometry.size() == 1 ? std::optional(image.geometry[0]) : std::nullopt;
}

}  // namespace pipeline_runtime::stages
