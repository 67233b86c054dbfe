#include "stages/gather/pyramid.hpp"

namespace pipeline_runtime::stages {
namespace {

Tensor pyr_down(Stage& stage) {
  const Tensor& in = stage.image();
  stage.require_blendable();
  if (in.classes) stage.fail("pyr_down would blend the class numbers of argmax's labels; use resize");
  return stage.result(halved(in), blur_and_halve(in, stage.result_type(in.type)));
}

}  // namespace

void declare_pyr_down(Registry& registry) {
  registry.push_back({.op = "pyr_down",
                      .help = "Blurs and halves the image, as `pyrDown`.",
                      .example = "in: gray",
                      .lower = pyr_down});
}

}  // namespace pipeline_runtime::stages
