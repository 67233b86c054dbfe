#include <fmt/core.h>

#include "stages/features/corner_scores.hpp"
#include "stages/gather/lens.hpp"
#include "stages/gather/pyramid.hpp"
#include "stages/list/lists.hpp"
#include "stages/primitives/follow.hpp"

namespace pipeline_runtime::stages {
namespace {

Size flow_window(const Stage& stage) {
  const Size window = stage["window"].size();
  if (std::min(window.width, window.height) < 3 || std::max(window.width, window.height) > kMaxFlowWindow)
    stage["window"].fail(fmt::format("must be 3 to {} on a side", kMaxFlowWindow));
  return window;
}

/// As in OpenCV, it ends before a level that is no larger than the window.
Pyramid pyramid_of(Stage& stage, const Tensor& image) {
  const Size window = flow_window(stage);
  Pyramid levels = {image};
  while (std::ssize(levels) <= stage.integer("levels")) {
    const Spec half = halved(levels.back());
    if (half.size().width <= window.width || half.size().height <= window.height) break;
    levels.push_back(stage.define(half, blur_and_halve(levels.back(), half.type)));
  }
  return levels;
}

Tensor optical_flow(Stage& stage) {
  const Flow flow{pyramid_of(stage, grey_input(stage, 0)), pyramid_of(stage, grey_input(stage, 1)), flow_window(stage)};
  const ListReader list(stage, stage.input(2), {"x", "y"});
  const Matrix3 mapping = list.to_pixels_of(stage.input());
  const Projection to_image(stage, mapping, is_affine(mapping));
  const Tensor points = stage.define({Type::f32, {list.capacity(), 2}}, [&](const Index& at) {
    const auto [x, y, w] = to_image(list(at[0], "x"), list(at[0], "y"));
    return pick(at[1], {x, y}) / w;
  });
  const Tensor count = stage.define({Type::i32, {1}}, [&](const Index&) { return list.length(); });
  const Tensor matches = follow(stage, flow, points, count);
  const ListSpec result{.columns = {"x", "y", "found"}, .pixels = pixels_of(stage.input(1))};
  return list_result(stage, result, list.capacity(), count, [&](const Value& row) {
    return std::vector{matches({row, 0}), matches({row, 1}), matches({row, 2})};
  });
}

Lens::Rays rays_or_nan(Stage& stage) {
  const std::optional<Geometry> pixels = pixels_of(stage.input());
  if (!pixels || !pixels->camera) return [](const Value&, const Value&) { return std::array<Value, 2>{kNaN, kNaN}; };
  return Lens(stage, *pixels->camera).rays(stage);
}

Tensor track(Stage& stage) {
  const SpreadRule rule = spread_rule(stage);
  Flow flow{{}, pyramid_of(stage, stage.input()), flow_window(stage), stage.live_number("back_check")};
  for (const Tensor& level : flow.after) {
    flow.before.push_back(stage.state(level, 0));
    stage.keep(flow.before.back(), level);
  }
  const Tensor last = stage.state({Type::f32, {rule.most, 4}}, 0);  // x y id age
  const Tensor last_count = stage.state({Type::i32, {1}}, 0);
  const Tensor next_id = stage.state({Type::i32, {1}}, 0);

  const Corners corners = find_corners(stage);
  const Tensor matches = follow(stage, flow, last, last_count);
  const Spread kept = spread(stage, rule, corners.sorted, Seeds{matches, last_count});
  const auto id_at = [&](const Value& row) { return (next_id({0}) + row - kept.seeds({0})) % kExactInFloat; };
  const auto track_at = [&](const Value& row) {
    const Value source = kept.sources({row});
    const Value is_old = row < kept.seeds({0});
    return std::vector{select(is_old, matches({source, 0}), source % rule.image.width),
                       select(is_old, matches({source, 1}), source / rule.image.width),
                       select(is_old, last({source, 2}), id_at(row)), select(is_old, last({source, 3}) + 1, 0)};
  };
  stage.keep(last, [&](const Index& at) { return pick(at[1], track_at(at[0])); });
  stage.keep(last_count, kept.count);
  stage.keep(next_id, [&](const Index& at) { return id_at(kept.count(at)); });

  const Lens::Rays ray_of = rays_or_nan(stage);
  const ListSpec list{.columns = {"x", "y", "id", "age", "u", "v"}, .pixels = pixels_of(stage.input())};
  return list_result(stage, list, rule.most, kept.count, [&](const Value& row) {
    std::vector<Value> columns = track_at(row);
    const std::array<Value, 2> ray = ray_of(columns[0], columns[1]);
    columns.insert(columns.end(), ray.begin(), ray.end());
    return columns;
  });
}

}  // namespace

void declare_optical_flow(Registry& registry) {
  const Parameter window = parameter::size("window", "the pixels around a point that are matched").otherwise("21");
  const Parameter levels =
      parameter::integer("levels", "how often the images are halved, as `maxLevel`").otherwise("3").within(0, 30);
  registry.push_back({.op = "optical_flow",
                      .help = "Inputs: the u8 images before and after, and points. A list `x y found` with a row for "
                              "each point, as `calcOpticalFlowPyrLK`. One that ends outside the image is not found.",
                      .example = "in: [before, gray, spots]",
                      .min_inputs = 3,
                      .max_inputs = 3,
                      .yields_to_custom = true,
                      .reads_lists = true,
                      .parameters = {window, levels},
                      .lower = optical_flow});
  std::vector<Parameter> parameters = corner_parameters("200", "15");
  parameters.insert(parameters.end(),
                    {window, levels,
                     parameter::number("back_check", "pixels within which the flow back must end; `inf` skips it")
                         .otherwise("0.5")
                         .or_infinite()
                         .within(0, kInfinity)
                         .live()});
  registry.push_back({.op = "track",
                      .help =
                          "A list `x y id age u v`: the last frame's tracks that `optical_flow` finds, and then new "
                          "`corners`. `u v` is the undistorted ray at depth 1. A second input masks new corners.",
                      .example = "in: left, max: 150",
                      .max_inputs = 2,
                      .yields_to_custom = true,
                      .parameters = parameters,
                      .lower = track});
}

}  // namespace pipeline_runtime::stages
