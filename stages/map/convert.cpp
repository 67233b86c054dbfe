#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {

void declare_convert(Registry& registry) {
  registry.push_back(
      {.op = "convert",
       .help = "The same values in another type, rounded half to even and saturated.",
       .example = "in: gray, type: f32",
       .parameters = {parameter::word("type", {kTypeNames.begin(), kTypeNames.end()}, "the result's type")},
       .lower = [](Stage& stage) { return stage.result(stage.input(), stage.input()); }});
}

}  // namespace pipeline_runtime::stages
