#include "stages/mask/masks.hpp"
#include "stages/primitives/nearest_site.hpp"

namespace pipeline_runtime::stages {
namespace {

Tensor distance(Stage& stage) {
  const Tensor mask = as_mask(stage);
  const Sites sites = stage["to"].text() == "zero" ? Sites::zero : Sites::nonzero;
  return stage.result(
      distances_to_sites(stage, mask, sites, stage["max"].number(), plane_like(stage.input(), Type::f32)));
}

}  // namespace

void declare_distance(Registry& registry) {
  registry.push_back(
      {.op = "distance",
       .help = "The exact Euclidean distance to the nearest pixel of a kind, in pixels, as f32.",
       .example = "in: mask, to: nonzero, max: 32",
       .yields_to_custom = true,
       .parameters = {parameter::word("to", {"zero", "nonzero"}, "the pixels that it is measured to").otherwise("zero"),
                      parameter::number("max", "the result where none is nearer; up to 32 is fastest")
                          .otherwise("inf")
                          .within(0, kInfinity)
                          .or_infinite()},
       .lower = distance});
}

}  // namespace pipeline_runtime::stages
