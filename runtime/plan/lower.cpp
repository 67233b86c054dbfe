#include <fmt/core.h>

#include <algorithm>

#include "runtime/plan/budget.hpp"
#include "runtime/plan/passes.hpp"
#include "runtime/plan/warnings.hpp"
#include "runtime/stage/stage_live.hpp"

namespace pipeline_runtime {
namespace {

constexpr std::int64_t kMaxIterations = 10'000;

class Lowering {
 public:
  Lowering(const Graph& graph, const Environment& environment, bool fuse, std::vector<std::string>& warnings)
      : graph_(graph),
        environment_(environment),
        fuse_(fuse),
        warnings_(warnings),
        results_(graph.inputs.size() + graph.stages.size()) {}

  Program run() && {
    for (const Input& input : graph_.inputs) add_input(input);
    for (const Graph::StageNode& stage : graph_.stages)
      program_.stages.push_back({stage.name, std::string(stage.type->op)});
    for (TensorId input = 0; input < std::ssize(graph_.inputs); ++input) {
      if (graph_.inputs[input].list) add_list_input(input);
    }
    for (const std::size_t stage : graph_.order) about(subject(stage), [&] { add_stage(stage); });
    for (const Delay& delay : delays_) about(subject(delay.stage), [&] { close(delay); });
    add_outputs();
    return std::move(program_);
  }

 private:
  /// A state that takes a tensor which may not exist yet.
  struct Delay {
    std::size_t stage;
    std::size_t island;
    Tensor state;
    std::optional<Tensor> source;
  };

  [[nodiscard]] std::string subject(std::size_t stage) const { return "stage " + quote(graph_.stages[stage].name); }

  Stage open(std::size_t stage, const Setting& keys, std::size_t island, std::vector<Tensor> inputs) {
    return {{environment_, program_, graph_.folder, keys, stage, island, warnings_, sources_}, std::move(inputs)};
  }

  void add_input(const Input& input) {
    const TensorId id = std::ssize(program_.tensors);
    program_.tensors.push_back({input.name, input.spec, input.constant ? Role::constant : Role::input, input.constant,
                                input.source.value_or(input.name)});
    if (!input.constant) program_.inputs.push_back(id);
    warnings_.insert(warnings_.end(), input.warnings.begin(), input.warnings.end());
    results_[id] = {{input.spec, id}};
  }

  /// A frame brings only the rows that it has, so a stage of the input's own name puts zeros after them.
  void add_list_input(TensorId id) {
    const Input& input = graph_.inputs[id];
    program_.stages.push_back({input.name, "list"});
    const Setting no_keys;
    Stage stage = open(program_.stages.size() - 1, no_keys, fuse_ ? 0 : ++islands_, results_[id]);
    const Value length = stage.live(0, {0, input.spec.shape[0]});
    program_.tensors[id].list = input.list;
    program_.tensors[id].length_parameter = std::ssize(program_.parameters) - 1;
    const Tensor rows =
        stage.result(input.spec, [&](const Index& at) { return select(at[0] < length, stage.input()(at), 0.0F); });
    const Tensor count = stage.result({Type::i32, {1}}, [&](const Index&) { return length; });
    std::vector<Tensor> results = Results(stage.as_list(rows, count, *input.list)).tensors;
    name_results(program_.stages.size() - 1, results, stage.inputs());
    results_[id] = std::move(results);
  }

  void add_outputs() {
    std::vector<TensorId>& outputs = program_.outputs;
    for (const Graph::Link& output : graph_.outputs) outputs.push_back(tensor_at(output).id);
    program_.shown_outputs = outputs.size();
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      TensorEntry& output = program_.tensors[outputs[i]];
      output.is_output = true;
      if (output.count && std::ranges::count(outputs, *output.count) == 0) outputs.push_back(*output.count);
    }
  }

  [[nodiscard]] const Tensor& tensor_at(const Graph::Link& link) const {
    const std::vector<Tensor>& results = results_[link.node];
    Words names;
    for (const Tensor& result : results) {
      names.emplace_back(program_.tensors[result.id].name);
      if (result.name == link.port) return result;
    }
    if (const auto why = withheld_.find({link.node, link.port}); why != withheld_.end())
      throw Mistake(link.place, why->second);
    throw Mistake(link.place, fmt::format("{} is not one tensor's name; write {}",
                                          quote(link.port.empty() ? names[0].substr(0, names[0].find('.')) : link.port),
                                          list_words(names)));
  }

  /// Also notes the tensors that give its parameters.
  [[nodiscard]] std::vector<Tensor> inputs_of(const Graph::StageNode& node) {
    std::vector<Tensor> inputs;
    sources_.clear();
    for (const Graph::Link& link : node.inputs) {
      Tensor& input = link.parameter.empty() ? inputs.emplace_back() : sources_[link.parameter];
      input = tensor_at(link);
      input.name = link.name;
      if (!node.type->reads_lists) input.list = nullptr;
      if (input.format != nullptr && input.format->is_encoded() && !node.type->accepts_yuv) {
        throw Mistake(node.keys.require("op").place, fmt::format("{} is {}, which only 'color' reads; convert it first",
                                                                 quote(input.name), input.format->name));
      }
    }
    return inputs;
  }

  [[nodiscard]] std::string source_of(const Tensor& result, const std::vector<Tensor>& inputs) const {
    const std::string& first = program_.tensors[inputs[0].id].source;
    const auto is_from_first = [&](const Tensor& input) { return program_.tensors[input.id].source == first; };
    return !result.stacked || inputs[0].stacked || std::ranges::all_of(inputs, is_from_first) ? first : "";
  }

  void add_stage(std::size_t index) {
    const Graph::StageNode& node = graph_.stages[index];
    const Setting* iterations = node.keys.find("iterations");
    const Setting* fuse = node.keys.find("fuse");
    const std::int64_t copies = iterations != nullptr ? iterations->integer({1, kMaxIterations}) : 1;
    const bool fuses = (fuse == nullptr || fuse->flag()) && fuse_;

    std::vector<Tensor> inputs = inputs_of(node);
    const std::vector<Tensor> given = inputs;
    std::vector<Tensor>& results = results_[graph_.inputs.size() + index];
    for (std::int64_t copy = 0; copy < copies; ++copy) {
      const std::size_t island = fuses ? 0 : ++islands_;
      Stage stage = open(index, node.keys, island, inputs);
      if (copy == 0) check_declared_limits(stage, *node.type);
      Results lowered = node.type->lower(stage);
      results = std::move(lowered.tensors);
      for (const auto& [port, why] : lowered.withheld) withheld_[{graph_.inputs.size() + index, port}] = why;
      Tensor result = results.at(0);
      if (copies > 1 && (result.type != inputs[0].type || result.shape != inputs[0].shape)) {
        iterations->fail(fmt::format("needs a stage that keeps type and shape, and this turns {} into {}",
                                     inputs[0].describe(), result.describe()));
      }
      if (const std::string limit = budget_.charge(program_, copies - copy - 1); !limit.empty()) {
        stage.fail(fmt::format("the pipeline has over {}, counting iterations; split it", limit));
      }
      if (const std::optional<Tensor>& state = stage.delayed()) {
        delays_.push_back(
            {index, island, *state, copy == 0 && node.late_input ? std::nullopt : std::optional(inputs[0])});
      }
      result.name = inputs[0].name;
      inputs[0] = std::move(result);
    }
    name_results(index, results, given);
  }

  /// Also adds the length of each list.
  void name_results(std::size_t stage, std::vector<Tensor>& results, const std::vector<Tensor>& inputs) {
    StageRecord& record = program_.stages[stage];
    for (std::size_t i = 0; i < results.size(); ++i) {
      const std::string port = results[i].name;
      TensorEntry& result = program_.tensors[results[i].id];
      result.name = port.empty() ? record.name : record.name + "." + port;
      if (result.source.empty()) result.source = source_of(results[i], inputs);
      record.results.push_back(results[i].id);
      if (result.count) results.push_back({{Type::i32, {1}}, *result.count, port.empty() ? "count" : port + ".count"});
    }
  }

  void close(const Delay& delay) {
    const Graph::StageNode& node = graph_.stages[delay.stage];
    const Tensor& source = delay.source ? *delay.source : tensor_at(node.late_input.value());
    if (source.type != delay.state.type || source.shape != delay.state.shape) {
      node.keys.require("like").fail(fmt::format("is {}, and the input is {}; name a tensor of that type and shape",
                                                 delay.state.describe(), source.describe()));
    }
    open(delay.stage, node.keys, delay.island, {}).keep(delay.state, source);
  }

  const Graph& graph_;
  const Environment& environment_;
  bool fuse_;
  std::vector<std::string>& warnings_;
  Program program_;
  Budget budget_{graph_.inputs.size()};
  std::vector<std::vector<Tensor>> results_;            ///< By node, each named as its port.
  std::map<std::string, Tensor, std::less<>> sources_;  ///< Of the parameters of the stage that is being added.
  std::map<std::pair<std::size_t, std::string>, std::string> withheld_;  ///< By node and port.
  std::vector<Delay> delays_;
  std::size_t islands_ = 0;
};

}  // namespace

Program lower(const Graph& graph, const Environment& environment, bool fuse) {
  std::vector<std::string> unheard;
  return Lowering(graph, environment, fuse, unheard).run();
}

std::vector<std::string> warnings_of(const Graph& graph, const Environment& environment) {
  std::vector<std::string> warnings;
  Lowering(graph, environment, true, warnings).run();
  warnings.erase(std::unique(warnings.begin(), warnings.end()), warnings.end());  // Each iteration says the same.
  return warnings;
}

}  // namespace pipeline_runtime
