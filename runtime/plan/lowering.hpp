#pragma once

#include "runtime/plan/budget.hpp"
#include "runtime/plan/graph.hpp"
#include "runtime/stage/stage.hpp"

namespace pipeline_runtime {

/// A graph as a program. It remembers what each stage added, and so can follow a change to a stage's live parameters.
class Lowering {
 public:
  enum class Mode : std::uint8_t {
    fused,
    unfused,      ///< Every stage is an island.
    values_only,  ///< The tensors and live values are the same, and there are no formulas.
  };
  /// What differs after a change, besides Program::parameters.
  struct Difference {
    std::map<TensorId, Array> tables;
    std::map<TensorId, std::vector<TensorInfo>> call_inputs;  ///< Of external calls, by their first results.
    bool has_moved_pixels = false;
  };

  /// The graph and the environment must outlive it.
  Lowering(const Graph& graph, const Environment& environment, Mode mode);

  /// Lowers a stage again with the keys that it has now, and any stage whose inputs' pixels that moves. It gives
  /// nothing if that would change a format, a shape or a kernel. Then, as after a Mistake, nothing has changed.
  std::optional<Difference> follow_change(std::size_t stage);

  Program program;
  std::vector<std::string> warnings;

 private:
  /// A state that takes a tensor which may not exist yet.
  struct Delay {
    std::size_t stage;
    std::size_t island;
    Tensor state;
    std::optional<Tensor> source;
  };
  /// The lengths of the program's lists.
  struct Extent {
    std::size_t tensors = 0;
    std::size_t kernels = 0;
    std::size_t parameters = 0;
    std::size_t checks = 0;
  };
  struct Span {
    Extent start;
    Extent end;
  };
  class Revision;

  [[nodiscard]] Extent extent() const {
    return {program.tensors.size(), program.kernels.size(), program.parameters.size(), program.checks.size()};
  }
  [[nodiscard]] std::string subject(std::size_t stage) const { return "stage " + quote(graph_.stages[stage].name); }
  Stage open(std::size_t stage, const Setting& keys, std::size_t island, std::vector<Tensor> inputs);
  void add_input(const Input& input);
  void add_list_input(TensorId id);
  void add_outputs();
  [[nodiscard]] const Tensor& tensor_at(const Graph::Link& link) const;
  [[nodiscard]] std::vector<Tensor> inputs_of(const Graph::StageNode& node);
  [[nodiscard]] std::string source_of(const Tensor& result, const std::vector<Tensor>& inputs) const;
  void add_stage(std::size_t index);
  /// All its iterations.
  std::vector<Tensor> lower_stage(std::size_t index, std::vector<Tensor> inputs);
  void name_results(std::size_t stage, std::vector<Tensor>& results, const std::vector<Tensor>& inputs);
  void close(const Delay& delay);

  const Graph& graph_;
  const Environment& environment_;
  Mode mode_;
  Budget budget_{graph_.inputs.size()};
  std::vector<std::vector<Tensor>> results_;  ///< By node, each named as its port.
  std::vector<Span> spans_;                   ///< By stage.
  ParameterSources sources_;                  ///< Of the parameters of the stage that is being added.
  std::map<std::pair<std::size_t, std::string>, std::string> withheld_;  ///< By node and port.
  std::vector<Delay> delays_;
  std::size_t islands_ = 0;
};

}  // namespace pipeline_runtime
