#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "runtime/stage/keys.hpp"
#include "runtime/stage/tensor.hpp"

namespace pipeline_runtime {

struct ExternalCall;
struct Primitive;
struct Program;

/// Gives a tensor's element at an index. The tensors and live values that it uses must exist before it is called.
using Definition = std::function<Value(const Index& at)>;

/// What one element adds to an accumulator.
struct Contribution {
  Index slot;
  Value value = 1;
  Value condition = 1;  ///< Must hold only where the slot is inside.
};

/// Adds a stage's tensors to the program, and the kernels that compute them.
class TensorBuilder {
 public:
  struct Destination {
    Program& program;
    std::size_t stage;
    std::size_t island;
    /// False when only the live values and the results' specs are wanted.
    bool needs_formulas = true;
  };

  TensorBuilder(const StageKeys& keys, const Destination& to) : keys_(keys), to_(to) {}

  [[nodiscard]] const std::string& name() const;
  /// The name of the pipeline's input that a tensor comes from; empty if there is no single one.
  [[nodiscard]] const std::string& origin_of(const Tensor& tensor) const;
  /// A result comes from where the first input does, unless this names another.
  void take_origin(const Tensor& result, const Tensor& input);

  // Numbers that reach a kernel in memory, not in its code.
  Tensor table(Type type, const Shape& shape, const std::vector<double>& values);
  Tensor live_table(Type type, const Shape& shape, const std::vector<double>& values);

  // Tensors.
  /// One on the way to the result.
  Tensor define(const Spec& spec, const Definition& definition);
  /// One that starts each frame at zero, and that every index of the shape `over` contributes to.
  Tensor accumulate(const Spec& spec, Combine combine, const Shape& over,
                    const std::function<Contribution(const Index& at)>& contribution);
  /// One that holds what `keep` defined a frame earlier.
  Tensor state(const Spec& spec, double initial);
  void keep(const Tensor& state, const Definition& definition);
  /// Keeps the input as it will be when this frame is done. Only for a StageType that delays its input.
  void keep_input(const Tensor& state) { delayed_ = state; }
  [[nodiscard]] const std::optional<Tensor>& delayed() const { return delayed_; }

  /// `natural`, as the `type` and `format` keys change it.
  [[nodiscard]] Spec result_spec(const Spec& natural) const;
  Tensor result(const Spec& natural, const Definition& definition);
  /// An accumulator as the result.
  Tensor result(const Tensor& accumulator);

  // Lists.
  /// The i32 [1] that holds a list's length.
  [[nodiscard]] Tensor count_of(const Tensor& list) const;
  /// Makes a list of an f32 [capacity, columns] of this stage's, whose rows are zeros from `count` on.
  /// `count` is an i32 [1] of this stage's too, and becomes the result's port `count`.
  Tensor as_list(Tensor rows, const Tensor& count, ListSpec list);

  // Primitives and external calls.
  void add_primitive(Primitive primitive);
  Tensor add_tensor(const Spec& spec);
  void add_call(ExternalCall call);

 private:
  [[nodiscard]] std::size_t count_values() const;
  void add_formula(Formula formula, std::size_t values_before);
  void store(TensorId id, const Spec& spec, const Definition& definition);

  StageKeys keys_;
  Destination to_;
  std::optional<Tensor> delayed_;
};

}  // namespace pipeline_runtime
