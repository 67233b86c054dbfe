#include <fmt/core.h>

#include <cmath>

#include "stages/mask/masks.hpp"
#include "stages/primitives/nearest_site.hpp"

namespace pipeline_runtime::stages {
namespace {

constexpr int kUnknown = 255;
constexpr int kLethal = 254;
constexpr int kInscribed = 253;
constexpr int kHighestFree = 252;
/// The table of costs has an entry for each square distance.
constexpr double kMaxRadiusInCells = 2048;

double resolution_of(Stage& stage) {
  const Tensor& in = stage.input();
  if (!stage.has("resolution")) {
    if (in.map) return in.map->resolution;
    stage.fail(fmt::format("{} does not come from a height_map, so its cells' size is not known; give 'resolution'",
                           quote(in.name)));
  }
  const double given = stage["resolution"].number();
  if (in.map && std::abs(given / in.map->resolution - 1) > 1e-6)
    stage.warn(stage["resolution"], fmt::format("the cells of {} measure {}", quote(in.name), in.map->resolution));
  return given;
}

/// By the square of a distance in cells, up to `last`. Like Nav2, it works the file's numbers in double.
Tensor tabulate_costs(Stage& stage, double resolution, std::int64_t last) {
  if (stage.source_of("inscribed_radius") != nullptr || stage.source_of("cost_scaling_factor") != nullptr) {
    const Value inscribed = stage.live_number("inscribed_radius");
    const Value factor = stage.live_number("cost_scaling_factor");
    return stage.define({Type::u8, {last + 1}}, [&](const Index& at) {
      const Value beyond = sqrt(to_float(at[0])) * resolution - inscribed;
      return select(beyond <= 0.0F, kInscribed, floor(decay(max(factor * beyond, 0.0F)) * kHighestFree));
    });
  }
  const double inscribed = stage["inscribed_radius"].number();
  const double factor = stage["cost_scaling_factor"].number();
  if (inscribed > stage["inflation_radius"].number())
    stage.warn(stage["inscribed_radius"],
               "it is above inflation_radius, where inflating stops, so the robot may collide");
  std::vector<double> costs(last + 1);
  for (std::int64_t square = 0; square <= last; ++square) {
    const double metres = std::sqrt(square) * resolution;
    costs[square] =
        metres <= inscribed ? kInscribed : std::floor(kHighestFree * std::exp(-factor * (metres - inscribed)));
  }
  return stage.live_table(Type::u8, {last + 1}, costs);
}

Tensor inflate(Stage& stage) {
  const Tensor& in = one_channel_image(stage);
  if (in.type != Type::u8) {
    stage.fail(fmt::format("inflate reads u8 costs, in which 254 is lethal, and {} is {}; make them with 'expr'",
                           quote(in.name), in.describe()));
  }
  const double resolution = resolution_of(stage);
  const double cells = std::ceil(
      std::min(stage["inflation_radius"].number() / resolution, std::hypot(in.size().width, in.size().height)));
  if (cells > kMaxRadiusInCells) {
    stage["inflation_radius"].fail(
        fmt::format("is over {} cells of {}; make it smaller, or the map coarser", kMaxRadiusInCells, resolution));
  }
  const auto radius = static_cast<std::int64_t>(cells);
  const Tensor costs = tabulate_costs(stage, resolution, radius * radius);
  const Tensor lethal = stage.define({Type::u8, in.shape}, [&](const Index& at) { return equal(in(at), kLethal); });
  const Tensor squares = square_distances_to_sites(stage, lethal, Sites::nonzero, radius + 1);
  const int least_over_unknown = stage["inflate_unknown"].flag() ? 1 : kInscribed;
  return stage.result(in.recomputed(Type::u8), [&](const Index& at) {
    const Value cost = select(squares(at) <= radius * radius, costs({clamp(squares(at), 0, radius * radius)}), 0);
    return select(equal(in(at), kUnknown) && cost >= least_over_unknown, cost, max(in(at), cost));
  });
}

}  // namespace

void declare_inflate(Registry& registry) {
  registry.push_back(
      {.op = "inflate",
       .help = "Nav2's inflation layer on u8 costs, in which 254 is lethal and 255 unknown, with exact distances.",
       .example = "in: costs, resolution: 0.05, inscribed_radius: 0.2, inflation_radius: 0.6",
       .yields_to_custom = true,
       .parameters =
           {parameter::number("inscribed_radius", "cells this near to a lethal one cost 253")
                .within(0, kInfinity)
                .live(),
            parameter::number("inflation_radius", "how far costs spread; it is rounded up to whole cells")
                .within(0, kInfinity),
            parameter::number("cost_scaling_factor",
                              "costs fall as `252 * exp(-factor * (distance - inscribed_radius))`")
                .otherwise("3")
                .within(0, kInfinity)
                .live(),
            parameter::number("resolution", "a cell's side, in the radii's unit; by default the map's")
                .optional()
                .positive(),
            parameter::flag("inflate_unknown", "unknown cells take any cost above 0, not just 253").otherwise("false")},
       .lower = inflate});
}

}  // namespace pipeline_runtime::stages
