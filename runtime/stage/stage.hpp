// What a stage is written with: its parameters and inputs come in, and formulas for its tensors go out.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtime/stage/declaration.hpp"
#include "runtime/stage/inputs.hpp"
#include "runtime/stage/keys.hpp"
#include "runtime/stage/live_values.hpp"
#include "runtime/stage/tensor_builder.hpp"

namespace pipeline_runtime {

class Model;
struct ModelChoice;

/// What a stage gives. A result with the name PORT is known as STAGE.PORT, and one with no name as STAGE.
struct Results {
  Results(Tensor only);
  explicit Results(std::vector<Tensor> named) : tensors(std::move(named)) {}

  std::vector<Tensor> tensors;
  /// Why it cannot give a port that it usually has, for whoever asks for that one.
  std::map<std::string, std::string> withheld;
};

/// Four tools under one name. Each also stands alone.
class Stage : public StageKeys, public StageInputs, public LiveValues, public TensorBuilder {
 public:
  struct Context {
    const Environment& environment;
    const std::string& folder;
    const ParameterSources& sources;
    Destination destination;
    std::vector<std::string>& warnings;
  };

  Stage(const Context& context, const Setting& keys, std::vector<Tensor> inputs);

  /// The same stage, for lowering as another op.
  [[nodiscard]] Stage with(const Setting& other_keys, std::vector<Tensor> other_inputs) const {
    return {context_, other_keys, std::move(other_inputs)};
  }
  /// Tells of something that is allowed, but may not be what was meant.
  void warn(const Setting& about, const std::string& doubt);
  [[nodiscard]] std::shared_ptr<Model> open_model(const ModelChoice& choice) const;

 private:
  Context context_;
};

}  // namespace pipeline_runtime
