// A pipeline as tensors and the kernels that compute them. The planner's passes rewrite the kernels.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "pipeline_runtime/custom.hpp"
#include "runtime/formula/formula.hpp"
#include "runtime/program/primitive.hpp"
#include "runtime/tensor/array.hpp"
#include "runtime/tensor/list.hpp"
#include "runtime/tensor/spec.hpp"

namespace pipeline_runtime {

enum class Role : std::uint8_t {
  input,
  constant,
  computed,
  state,       ///< What the frame before left behind.
  next_state,  ///< What this frame leaves behind.
};

struct TensorEntry {
  std::string name;
  Spec spec;
  Role role = Role::computed;
  std::optional<Array> contents;  ///< Of a constant; or the one element that fills a state before the first frame.
  std::string source;             ///< Of an input or a stage's result: see TensorInfo.
  bool is_output = false;
  bool exact = true;         ///< Every back end gives the same bytes.
  bool is_live = false;      ///< A constant that may be replaced between frames.
  bool is_internal = false;  ///< A stage made it on the way to its result.
  bool is_dense = false;     ///< A step or a primitive uses it, so it lies just as its Layout says.
  std::shared_ptr<const ListSpec> list;
  std::optional<TensorId> next;      ///< Of a state: what this frame leaves in its place.
  std::optional<TensorId> previous;  ///< Of that: the state.
  /// Of a computed list: the i32 [1] that holds its length.
  std::optional<TensorId> count;
  /// Of a list that is an input: the live value that each frame sets to its length. The rows past that hold anything.
  std::optional<std::int64_t> length_parameter;

  [[nodiscard]] Layout layout() const { return {spec.type, spec.shape}; }
  /// Of an accumulator: its elements, counting the padding of rows.
  [[nodiscard]] std::int64_t slots() const { return layout().bytes() / size_of(spec.type); }
  /// Where its second plane starts, if a caller may keep that apart.
  [[nodiscard]] std::optional<std::int64_t> second_plane_row() const {
    return role == Role::input && spec.is(Format::Family::planar_yuv) ? std::optional(spec.shape[0] / 3 * 2)
                                                                      : std::nullopt;
  }
  /// Whether it must be in memory even if every kernel that reads it could compute it.
  [[nodiscard]] bool is_kept() const { return is_output || role != Role::computed; }
};

/// A user's own code, or a network, run on whole tensors.
struct ExternalCall {
  std::shared_ptr<const StepStage> stage;
  StepSetup setup;
  std::vector<TensorInfo> results;
  std::vector<TensorId> reads;   ///< One for each of the setup's inputs.
  std::vector<TensorId> writes;  ///< One for each result.
  std::vector<std::int64_t> parameters;
  std::string why_no_cpu;     ///< If there is more to say than that the body is missing.
  std::string why_no_cuda;    ///< If its user may expect one.
  bool has_reference = true;  ///< Whether the CPU body gives what the CUDA body does, within the tolerance.
};

/// What runs as one piece.
struct Kernel {
  std::variant<Formula, Primitive, ExternalCall> body;
  std::set<std::size_t> stages;
  std::size_t island = 0;  ///< Only formulas of the same island fuse.
  /// For a tensor that it reads, why the planner left the kernel that writes it apart.
  std::map<TensorId, std::string> boundaries;

  /// Null unless it is one.
  [[nodiscard]] const Formula* formula() const { return std::get_if<Formula>(&body); }
  [[nodiscard]] const Primitive* primitive() const { return std::get_if<Primitive>(&body); }
  [[nodiscard]] const ExternalCall* call() const { return std::get_if<ExternalCall>(&body); }

  [[nodiscard]] std::vector<TensorId> reads() const;
  [[nodiscard]] std::vector<TensorId> writes() const;
  /// Those of its results that are cleared before it runs, and that it then combines values into.
  [[nodiscard]] std::map<TensorId, Combine> accumulators() const;
  /// Whether every back end gives the same bytes for the same inputs.
  [[nodiscard]] bool is_exact() const;
};

struct StageRecord {
  std::string name;
  std::string op;
  std::vector<TensorId> results;
};

/// What must hold of the numbers that a tensor gives a parameter.
struct ParameterCheck {
  std::size_t stage = 0;
  std::string key;  ///< STAGE.PARAM.
  Value holds;
};

/// An element of a tensor. Outside it, that is some element, never a fault.
Value load_from(TensorId tensor, const Spec& spec, const Index& at);

struct Program {
  std::vector<TensorEntry> tensors;
  std::vector<Kernel> kernels;  ///< Each comes after those that it reads from.
  /// Each writes constants that have no contents, at load and after one of its parameters has changed.
  std::vector<Formula> maps;
  std::vector<std::uint32_t> parameters;  ///< The bits of the live values.
  std::vector<StageRecord> stages;        ///< In the file's order.
  std::vector<TensorId> inputs;           ///< Those of a frame.
  /// The file's, and then those that only the runtime reads: the lengths of its lists, and `failed_check`.
  std::vector<TensorId> outputs;
  std::size_t shown_outputs = 0;  ///< How many are the file's.
  std::vector<ParameterCheck> checks;
  std::optional<TensorId> failed_check;  ///< An i32 [1]: the first of them that the frame failed, or -1.

  TensorId add_constant(std::string name, Array contents);

  [[nodiscard]] std::vector<std::string> stage_names(const Kernel& kernel) const;
  /// The size of all that a kernel reads and writes: the least that it can move, if it reads all of its inputs.
  [[nodiscard]] std::int64_t bytes_moved(const Kernel& kernel) const;
  [[nodiscard]] std::vector<TensorInfo> describe(const std::vector<TensorId>& ids) const;
  [[nodiscard]] std::vector<TensorInfo> describe_outputs() const;
};

}  // namespace pipeline_runtime
