#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "stages/list/lists.hpp"
#include "stages/scatter/counting.hpp"

namespace pipeline_runtime::stages {
namespace {

/// A list's points, or those along the last axis of a plain tensor.
class Cloud {
 public:
  explicit Cloud(const Stage& stage) : points_(stage.input()) {
    if (points_.list) {
      list_.emplace(stage, points_, Words{"x", "y", "z"});
      return;
    }
    const bool is_table = points_.rank() == 2 && points_.shape[1] > 3 && !points_.is_depth();
    const bool ends_in_points = is_table || (points_.rank() >= 2 && points_.shape.back() == 3);
    if (is_float(points_.type) && ends_in_points && !points_.planar) return;
    stage.fail(fmt::format("height_map reads float points with x, y and z last, and {} is {}; put 'points' before it",
                           quote(points_.name), points_.describe()));
  }

  [[nodiscard]] Shape shape() const { return {points_.shape.begin(), points_.shape.end() - 1}; }
  [[nodiscard]] Value has(const Index& at) const { return list_ ? at[0] < list_->length() : 1; }

  Value operator()(Index at, int axis) const {
    if (list_) return (*list_)(at[0], std::string_view("xyz").substr(axis, 1));
    at.resize(points_.rank());
    at.back() = axis;
    return points_(at);
  }

 private:
  const Tensor& points_;
  std::optional<ListReader> list_;
};

std::vector<Value> read_pose(Stage& stage) {
  const LiveNumbers pose = stage.live_numbers("pose");
  if (pose.shape != Shape{3, 4} && pose.shape != Shape{4, 4})
    stage["pose"].fail("must have 3 rows of 4 numbers, a rotation and a translation, or be a 4x4 matrix");
  // A transposed matrix has its translation in the last row.
  constexpr double kRounding = 1e-4;
  Value is_affine = 1;
  for (std::size_t i = 12; i < pose.values.size(); ++i) {
    const double usual = i == 15 ? 1 : 0;
    if (pose.known && std::abs((*pose.known)[i] - usual) > kRounding)
      stage["pose"].fail("must end in the row 0, 0, 0, 1; its translation is the last column");
    is_affine = is_affine && abs(pose.values[i] - usual) <= kRounding;
  }
  stage.check_each_frame("pose", is_affine);
  // It is no error, since a program may set the real one before the first frame.
  if (pose.known && std::ranges::count(*pose.known, 0) == std::ssize(*pose.known))
    stage.warn(stage["pose"], "the pose is all zeros, so every point falls into one cell");
  return pose.values;
}

/// Whether a height counts.
std::function<Value(const Value&)> read_heights(Stage& stage) {
  if (!stage.has("z")) return is_finite;
  const LiveNumbers ends = stage.live_numbers("z");
  if (ends.values.size() != 2 || (ends.known && (*ends.known)[0] > (*ends.known)[1]))
    stage["z"].fail("must be [low, high]");
  stage.check_each_frame("z", ends.values[0] <= ends.values[1]);
  return [ends = ends.values](const Value& z) { return is_finite(z) && z >= ends[0] && z <= ends[1]; };
}

Tensor height_map(Stage& stage) {
  const Cloud cloud(stage);
  const std::vector<Value> pose = read_pose(stage);
  const LiveNumbers origin = stage.live_numbers("origin");
  if (origin.values.size() != 2) stage["origin"].fail("must be [x, y]");
  const auto is_wanted = read_heights(stage);
  const double resolution = stage["resolution"].number();
  const Shape cells = {stage["size"].size().height, stage["size"].size().width};
  const bool counts = stage["fn"].text() == "count";
  const Extreme extreme(Type::f32, stage["fn"].text() == "min");

  const Combine combine = counts ? Combine::add : Combine::max_of_non_negative;
  const Tensor map = stage.accumulate({Type::u32, cells}, combine, cloud.shape(), [&](const Index& at) {
    const auto in_map = [&](std::int64_t axis) {
      Value sum = pose[4 * axis + 3];
      for (int i = 0; i < 3; ++i) sum = fma(pose[4 * axis + i], cloud(at, i), sum);
      return sum;
    };
    Contribution hit{{}, counts ? 1 : extreme.key(in_map(2)), cloud.has(at) && is_wanted(in_map(2))};
    for (const std::int64_t axis : {1, 0}) {
      const Value cell = floor((in_map(axis) - origin.values[axis]) / resolution);
      hit.condition = hit.condition && is_inside(cell, cells[1 - axis]);
      hit.slot.push_back(clamp(cast(cell, Type::i32), 0, cells[1 - axis] - 1));
    }
    return hit;
  });
  const std::vector<double> corner = origin.known.value_or(std::vector<double>(2, kNaN));
  return stage.result({.type = Type::f32, .shape = cells, .map = MapGrid{{corner[0], corner[1]}, resolution}},
                      [&](const Index& at) { return counts ? map(at) : extreme.value(map(at), kNaN); });
}

}  // namespace

void declare_height_map(Registry& registry) {
  registry.push_back(
      {.op = "height_map",
       .help =
           "Points to f32 [rows, columns] of the map's z. They are a list with x, y and z, an [N,K] that starts with "
           "those, or what `points` gives. The column is `floor((x - origin x) / resolution)`, and the row likewise "
           "by y. An empty cell is NaN, or 0 for `count`.",
       .example = "in: cloud, pose: {from: pose}, origin: [-10, -10], resolution: 0.1, size: 200x200",
       .reads_lists = true,
       .parameters = {parameter::array("pose", "3x4 or 4x4, from the points' frame to the map's").live(),
                      parameter::numbers("origin", "[x, y] of the first cell's corner").live(),
                      parameter::numbers("z", "[low, high] in the map's frame, outside which a point is ignored")
                          .optional()
                          .or_infinite()
                          .live(),
                      parameter::number("resolution", "a cell's side, in metres").positive(),
                      parameter::size("size", "columns and rows"),
                      parameter::word("fn", {"max", "min", "count"}, "what a cell holds").otherwise("max")},
       .lower = height_map});
}

}  // namespace pipeline_runtime::stages
