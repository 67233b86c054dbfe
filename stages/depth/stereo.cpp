#include <fmt/core.h>

#include <cstdlib>

#include "stages/depth/triangulation.hpp"
#include "stages/primitives/semi_global.hpp"
#include "stages/stencil/window.hpp"

namespace pipeline_runtime::stages {
namespace {

const Words kDisparityWords = {"64", "128", "256"};
const Words kPathWords = {"4", "8"};

void require_gray_pair(const Stage& stage) {
  for (const Tensor& in : stage.inputs()) {
    const bool is_image = !in.stacked && !in.planar && (in.rank() == 2 || in.rank() == 3);
    if (is_image && in.type == Type::u8 && in.channels() == 1 && !in.is(Format::Family::bayer)) continue;
    stage.fail(fmt::format("stereo reads images with one channel of u8, and {} is {}; convert it to mono8 with 'color'",
                           quote(in.name), in.describe()));
  }
  if (stage.input(0).size() == stage.input(1).size()) return;
  stage.fail(fmt::format("{} is {} and {} is {}; a pair needs one size", quote(stage.input(0).name),
                         stage.input(0).describe(), quote(stage.input(1).name), stage.input(1).describe()));
}

/// A bit for each darker neighbour in a 7x5 window without its corners.
Tensor census_of(Stage& stage, const Tensor& image) {
  const Window window(image, Border::clamp);
  return stage.define({Type::i32, {image.shape[0], image.shape[1]}}, [&](const Index& at) {
    const Index centre = {at[0], at[1], 0};
    Value bits = 0;
    for (int dy = -2; dy <= 2; ++dy) {
      for (int dx = -3; dx <= 3; ++dx) {
        const int steps = std::abs(dx) + std::abs(dy);
        if (steps > 0 && steps < 5) bits = bits * 2 + (window.at(centre, dx, dy) < image(centre));
      }
    }
    return bits;
  });
}

Value penalty(Stage& stage, std::string_view key) {
  if (stage.source_of(key) == nullptr) return stage.live(stage.integer(key), {0, kMaxPenalty});
  const Value given = stage.live_number(key);
  stage.check_each_frame(key, given >= 0 && given <= kMaxPenalty);
  return cast(given, Type::u8);
}

Tensor depth_of(Stage& stage, const Tensor& disparity, const Triangulation& pair) {
  Spec spec = disparity.with_type(Type::f32);
  spec.format = find_format("depth32f");
  const Value fx_baseline = stage.live(pair.fx_baseline);
  const Value at_infinity = stage.live(pair.at_infinity);
  Tensor depth = stage.result(spec, [&](const Index& at) {
    const Value metres = fx_baseline / (disparity(at) - at_infinity);
    return select(metres > 0 && is_finite(metres), metres, kNaN);
  });
  depth.name = "depth";
  return depth;
}

Results stereo(Stage& stage) {
  require_gray_pair(stage);
  for (const std::string_view key : {"type", "format"}) {
    if (stage.has(key)) stage[key].fail("does not apply to stereo, whose results are f32; put 'convert' after it");
  }
  const std::optional<Triangulation> triangulation = triangulation_of(stage);
  const Tensor left = census_of(stage, stage.input(0));
  const Tensor right = census_of(stage, stage.input(1));
  const Matching matching = {64 << stage["disparities"].choice(kDisparityWords), 4 << stage["paths"].choice(kPathWords),
                             penalty(stage, "p1"), penalty(stage, "p2"), stage.live_number("uniqueness")};
  Results results = stage.result({.type = Type::f32, .shape = left.shape, .geometry = stage.input().geometry},
                                 match_semi_globally(stage, left, right, matching));
  if (triangulation) {
    results.tensors.push_back(depth_of(stage, results.tensors[0], *triangulation));
  } else {
    results.withheld["depth"] = fmt::format(
        "{}.depth needs the pair's baseline; give each input its own 'calibration', with the pair's projection "
        "matrices (the right one's fourth number is -fx * baseline) or its extrinsics",
        stage.name());
  }
  return results;
}

}  // namespace

void declare_stereo(Registry& registry) {
  const auto penalty_parameter = [](std::string_view name, std::string_view help) {
    return parameter::integer(name, help).within(0, kMaxPenalty).live();
  };
  registry.push_back(
      {.op = "stereo",
       .help = "The f32 disparity of a rectified left and right image, by semi-global matching on a census transform; "
               "NaN where there is no sure match. With calibrations, NAME.depth is depth32f.",
       .example = "in: [left, right], disparities: 64",
       .min_inputs = 2,
       .max_inputs = 2,
       .yields_to_custom = true,
       .parameters = {parameter::word("disparities", kDisparityWords, "how many are tried, from 0").otherwise("128"),
                      parameter::word("paths", kPathWords, "8 adds the diagonals").otherwise("4"),
                      penalty_parameter("p1", "the penalty for a step of 1 between neighbours").otherwise("10"),
                      penalty_parameter("p2", "the penalty for a larger step").otherwise("120"),
                      parameter::number("uniqueness",
                                        "a match may cost this share of any that is more than 1 away; 1 keeps all")
                          .otherwise("0.95")
                          .within(0, 1)
                          .live()},
       .lower = stereo});
}

}  // namespace pipeline_runtime::stages
