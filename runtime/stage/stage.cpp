#include "runtime/stage/stage.hpp"

#include <fmt/core.h>

#include <utility>

#include "runtime/stage/environment.hpp"

namespace pipeline_runtime {

Results::Results(Tensor only) : tensors{std::move(only)} { tensors[0].name.clear(); }

Stage::Stage(const Context& context, const Setting& keys, std::vector<Tensor> inputs)
    : StageKeys(keys, context.folder, context.environment),
      StageInputs(*this, std::move(inputs)),
      LiveValues(*this, context.sources, context.destination.program, context.destination.stage),
      TensorBuilder(*this, context.destination),
      context_(context) {}

void Stage::warn(const Setting& about, const std::string& doubt) {
  context_.warnings.push_back(fmt::format("{}: stage {}: {}", about.place.text(), quote(name()), doubt));
}

std::shared_ptr<Model> Stage::open_model(const ModelChoice& choice) const {
  return context_.environment.open_model(choice, context_.environment.log);
}

}  // namespace pipeline_runtime
