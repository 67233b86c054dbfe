#pragma once

#include <utility>
#include <vector>

#include "runtime/stage/keys.hpp"
#include "runtime/stage/tensor.hpp"

namespace pipeline_runtime {

/// The tensors that a stage reads. Asking for one of a certain kind refuses any other, with the cause.
class StageInputs {
 public:
  StageInputs(const StageKeys& keys, std::vector<Tensor> inputs) : keys_(keys), inputs_(std::move(inputs)) {}

  [[nodiscard]] const std::vector<Tensor>& inputs() const { return inputs_; }
  [[nodiscard]] const Tensor& input(std::size_t i = 0) const { return inputs_.at(i); }
  /// The first input, which must be [H,W] or [H,W,C].
  [[nodiscard]] const Tensor& image() const;
  /// The camera that saw it.
  [[nodiscard]] const Camera& camera() const;
  /// Refuses a first input whose neighbouring elements must not be mixed.
  void require_blendable() const;
  /// The result's type where all inputs count alike.
  [[nodiscard]] Type common_type() const;

 private:
  StageKeys keys_;
  std::vector<Tensor> inputs_;
};

}  // namespace pipeline_runtime
