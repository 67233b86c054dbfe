// What a stage is written with: its parameters and inputs come in, and formulas for its tensors go out.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "runtime/config/setting.hpp"
#include "runtime/formula/formula.hpp"
#include "runtime/stage/declaration.hpp"
#include "runtime/tensor/list.hpp"
#include "runtime/tensor/spec.hpp"

namespace pipeline_runtime {

class Model;
struct Environment;
struct ModelChoice;
struct Program;
struct ExternalCall;
struct Primitive;

struct Tensor : Spec {
  TensorId id = 0;
  std::string name;
  std::shared_ptr<const ListSpec> list;  ///< Null unless it is one.

  /// The element at an index, of which any further axes are ignored. Outside the tensor it is some element, never a
  /// fault.
  Value operator()(const Index& at) const;
  /// The same elements in the same order, in another shape. The tensor must outlive this.
  [[nodiscard]] std::function<Value(const Index&)> in_order_as(const Shape& other) const;
  /// Whether an element is neither NaN nor invalid depth.
  [[nodiscard]] Value is_valid(const Value& element) const;
  /// What stands for no value: NaN in a float, else 0.
  [[nodiscard]] Value invalid() const { return is_float(type) ? Value(kNaN) : Value(0); }
};

/// What a stage gives. A result with the name PORT is known as STAGE.PORT, and one with no name as STAGE.
struct Results {
  Results(Tensor only);
  explicit Results(std::vector<Tensor> named) : tensors(std::move(named)) {}

  std::vector<Tensor> tensors;
  /// Why it cannot give a port that it usually has, for whoever asks for that one.
  std::map<std::string, std::string> withheld;
};

/// Gives a tensor's element at an index. The tensors and live values that it uses must exist before it is called.
using Definition = std::function<Value(const Index& at)>;

/// What one element adds to an accumulator.
struct Contribution {
  Index slot;
  Value value = 1;
  Value condition = 1;  ///< Must hold only where the slot is inside.
};

/// A live parameter's numbers, as a kernel gets them.
struct LiveNumbers {
  Shape shape;  ///< Empty for one number.
  std::vector<Value> values;
  std::optional<std::vector<double>> known;  ///< Unless a tensor gives them.
};

/// A nested list, or a .npy file.
Numbers read_array(const Setting& setting, const std::string& folder, const Environment& environment);

class Stage {
 public:
  /// The stage adds to `program` and `warnings`. The rest is given.
  struct Context {
    const Environment& environment;
    Program& program;
    const std::string& folder;
    const Setting& keys;
    std::size_t index;
    std::size_t island;
    std::vector<std::string>& warnings;
    /// What `{from: TENSOR}` names, by parameter.
    const std::map<std::string, Tensor, std::less<>>& sources;
    /// False when only the live values and the results' specs are wanted.
    bool needs_formulas = true;
  };

  Stage(const Context& context, std::vector<Tensor> inputs) : context_(context), inputs_(std::move(inputs)) {}

  /// The same stage, for lowering as another op.
  [[nodiscard]] Stage with(const Setting& other_keys, std::vector<Tensor> other_inputs) const;
  [[nodiscard]] const std::string& name() const;

  // Parameters.
  [[nodiscard]] const Setting& keys() const { return context_.keys; }
  [[nodiscard]] bool has(std::string_view key) const { return context_.keys.find(key) != nullptr; }
  const Setting& operator[](std::string_view key) const { return context_.keys.require(key); }
  [[nodiscard]] std::int64_t integer(std::string_view key) const;
  /// It must be finite, as its Parameter is unless that says `or_nan`.
  [[nodiscard]] Numbers array(std::string_view key) const;
  [[nodiscard]] Numbers array_or_nan(std::string_view key) const;
  [[nodiscard]] std::string path(std::string_view key) const;
  /// An axis of a tensor, which may count from the end.
  [[nodiscard]] int axis(std::string_view key, int rank) const;
  /// Reports a mistake that is no single key's.
  [[noreturn]] void fail(const std::string& cause) const;
  /// Tells of something that is allowed, but may not be what was meant.
  void warn(const Setting& about, const std::string& doubt);
  [[nodiscard]] std::string op() const { return lowercase((*this)["op"].text()); }

  // Inputs.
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
  /// The `type` key, or else the stage's natural type.
  [[nodiscard]] Type result_type(Type natural) const { return has("type") ? (*this)["type"].type() : natural; }

  /// The name of the pipeline's input that a tensor comes from; empty if there is no single one.
  [[nodiscard]] const std::string& origin_of(const Tensor& tensor) const;
  /// A result comes from where the first input does, unless this names another.
  void take_origin(const Tensor& result, const Tensor& input);

  // Live parameters. The file may give the numbers, or `{from: TENSOR}` may.
  /// That tensor, or null. An entry of a map has a key such as `params.gain`.
  [[nodiscard]] const Tensor* source_of(std::string_view key) const;
  /// As f32.
  Value live_number(std::string_view key);
  LiveNumbers live_numbers(std::string_view key);
  /// Flags each frame in which this does not hold of the numbers that a tensor gave. The declared limits need no call.
  void check_each_frame(std::string_view key, const Value& holds);

  // Values that reach a kernel as arguments or in memory, not in its code.
  Value live(double real);
  std::vector<Value> live(const std::vector<double>& reals);
  Value live(std::int64_t whole, Range range);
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
  [[nodiscard]] std::shared_ptr<Model> open_model(const ModelChoice& choice) const;
  Tensor add_tensor(const Spec& spec);
  void add_call(ExternalCall call);

 private:
  [[nodiscard]] std::size_t count_values() const;
  void add_formula(Formula formula, std::size_t values_before);
  void store(TensorId id, const Spec& spec, const Definition& definition);

  Context context_;
  std::vector<Tensor> inputs_;
  std::optional<Tensor> delayed_;
};

}  // namespace pipeline_runtime
