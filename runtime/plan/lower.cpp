#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "runtime/plan/lowering.hpp"
#include "runtime/plan/passes.hpp"
#include "runtime/plan/warnings.hpp"

namespace pipeline_runtime {

constexpr std::int64_t kMaxIterations = 10'000;

Lowering::Lowering(const Graph& graph, const Environment& environment, Mode mode)
    : graph_(graph),
      environment_(environment),
      mode_(mode),
      results_(graph.inputs.size() + graph.stages.size()),
      spans_(graph.stages.size()) {
  for (const Input& input : graph_.inputs) add_input(input);
  for (const Graph::StageNode& stage : graph_.stages)
    program.stages.push_back({stage.name, std::string(stage.type->op)});
  for (TensorId input = 0; input < std::ssize(graph_.inputs); ++input) {
    if (graph_.inputs[input].list) add_list_input(input);
  }
  for (const std::size_t stage : graph_.order) about(subject(stage), [&] { add_stage(stage); });
  for (const Delay& delay : delays_) about(subject(delay.stage), [&] { close(delay); });
  add_outputs();
}

Stage Lowering::open(std::size_t stage, const Setting& keys, std::size_t island, std::vector<Tensor> inputs) {
  return {{environment_, graph_.folder, sources_, {program, stage, island, mode_ != Mode::values_only}, warnings},
          keys,
          std::move(inputs)};
}

void Lowering::add_input(const Input& input) {
  const TensorId id = std::ssize(program.tensors);
  program.tensors.push_back({input.name, input.spec, input.constant ? Role::constant : Role::input, input.constant,
                             input.source.value_or(input.name)});
  if (!input.constant) program.inputs.push_back(id);
  warnings.insert(warnings.end(), input.warnings.begin(), input.warnings.end());
  results_[id] = {{input.spec, id}};
}

/// A frame brings only the rows that it has, so a stage of the input's own name puts zeros after them.
void Lowering::add_list_input(TensorId id) {
  const Input& input = graph_.inputs[id];
  program.stages.push_back({input.name, "list"});
  const Setting no_keys;
  Stage stage = open(program.stages.size() - 1, no_keys, mode_ != Mode::unfused ? 0 : ++islands_, results_[id]);
  const Value length = stage.live(0, {0, input.spec.shape[0]});
  program.tensors[id].list = input.list;
  program.tensors[id].length_parameter = std::ssize(program.parameters) - 1;
  const Tensor rows =
      stage.result(input.spec, [&](const Index& at) { return select(at[0] < length, stage.input()(at), 0.0F); });
  const Tensor count = stage.result({Type::i32, {1}}, [&](const Index&) { return Value(length); });
  std::vector<Tensor> results = Results(stage.as_list(rows, count, *input.list)).tensors;
  name_results(program.stages.size() - 1, results, stage.inputs());
  results_[id] = std::move(results);
}

void Lowering::add_outputs() {
  std::vector<TensorId>& outputs = program.outputs;
  for (const Graph::Link& output : graph_.outputs) outputs.push_back(tensor_at(output).id);
  program.shown_outputs = outputs.size();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    TensorEntry& output = program.tensors[outputs[i]];
    output.is_output = true;
    if (output.count && std::ranges::count(outputs, *output.count) == 0) outputs.push_back(*output.count);
  }
}

const Tensor& Lowering::tensor_at(const Graph::Link& link) const {
  if (const auto why = withheld_.find({link.node, link.port}); why != withheld_.end())
    throw Mistake(link.place, why->second);
  const std::vector<Tensor>& results = results_[link.node];
  Words names;
  for (const Tensor& result : results) {
    names.emplace_back(program.tensors[result.id].name);
    if (result.name == link.port) return result;
  }
  throw Mistake(link.place, fmt::format("{} is not one tensor's name; write {}",
                                        quote(link.port.empty() ? names[0].substr(0, names[0].find('.')) : link.port),
                                        list_words(names)));
}

/// Also notes the tensors that give its parameters.
std::vector<Tensor> Lowering::inputs_of(const Graph::StageNode& node) {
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

std::string Lowering::source_of(const Tensor& result, const std::vector<Tensor>& inputs) const {
  const std::string& first = program.tensors[inputs[0].id].source;
  const auto is_from_first = [&](const Tensor& input) { return program.tensors[input.id].source == first; };
  return !result.stacked || inputs[0].stacked || std::ranges::all_of(inputs, is_from_first) ? first : "";
}

void Lowering::add_stage(std::size_t index) {
  const std::vector<Tensor> inputs = inputs_of(graph_.stages[index]);
  std::vector<Tensor>& results = results_[graph_.inputs.size() + index];
  spans_[index].start = extent();
  results = lower_stage(index, inputs);
  spans_[index].end = extent();
  name_results(index, results, inputs);
}

std::vector<Tensor> Lowering::lower_stage(std::size_t index, std::vector<Tensor> inputs) {
  const Graph::StageNode& node = graph_.stages[index];
  const Setting* iterations = node.keys.find("iterations");
  const Setting* fuse = node.keys.find("fuse");
  const std::int64_t copies = iterations != nullptr ? iterations->integer({1, kMaxIterations}) : 1;
  const bool fuses = (fuse == nullptr || fuse->flag()) && mode_ != Mode::unfused;

  std::vector<Tensor> results;
  for (std::int64_t copy = 0; copy < copies; ++copy) {
    const std::size_t island = fuses ? 0 : ++islands_;
    Stage stage = open(index, node.keys, island, inputs);
    if (copy == 0 && mode_ != Mode::values_only) stage.check_declared_limits(*node.type);
    Results lowered = node.type->lower(stage);
    results = std::move(lowered.tensors);
    for (const auto& [port, why] : lowered.withheld) withheld_[{graph_.inputs.size() + index, port}] = why;
    Tensor result = results.at(0);
    if (copies > 1 && (result.type != inputs[0].type || result.shape != inputs[0].shape)) {
      iterations->fail(fmt::format("needs a stage that keeps type and shape, and this turns {} into {}",
                                   inputs[0].describe(), result.describe()));
    }
    result.name = inputs[0].name;
    const Tensor before = std::exchange(inputs[0], std::move(result));
    if (mode_ == Mode::values_only) continue;
    if (const std::string limit = budget_.charge(program, copies - copy - 1); !limit.empty()) {
      stage.fail(fmt::format("the pipeline has over {}, counting iterations; split it", limit));
    }
    if (const std::optional<Tensor>& state = stage.delayed()) {
      delays_.push_back({index, island, *state, copy == 0 && node.late_input ? std::nullopt : std::optional(before)});
    }
  }
  return results;
}

/// Also adds the length of each list.
void Lowering::name_results(std::size_t stage, std::vector<Tensor>& results, const std::vector<Tensor>& inputs) {
  StageRecord& record = program.stages[stage];
  for (std::size_t i = 0; i < results.size(); ++i) {
    const std::string port = results[i].name;
    TensorEntry& result = program.tensors[results[i].id];
    result.name = port.empty() ? record.name : record.name + "." + port;
    if (result.source.empty()) result.source = source_of(results[i], inputs);
    record.results.push_back(results[i].id);
    if (result.count) results.push_back({{Type::i32, {1}}, *result.count, port.empty() ? "count" : port + ".count"});
  }
}

void Lowering::close(const Delay& delay) {
  const Graph::StageNode& node = graph_.stages[delay.stage];
  const Tensor& source = delay.source ? *delay.source : tensor_at(node.late_input.value());
  if (source.type != delay.state.type || source.shape != delay.state.shape) {
    node.keys.require("like").fail(fmt::format("is {}, and the input is {}; name a tensor of that type and shape",
                                               delay.state.describe(), source.describe()));
  }
  open(delay.stage, node.keys, delay.island, {}).keep(delay.state, source);
}

Program lower(const Graph& graph, const Environment& environment, bool fuse) {
  return Lowering(graph, environment, fuse ? Lowering::Mode::fused : Lowering::Mode::unfused).program;
}

std::vector<std::string> warnings_of(const Graph& graph, const Environment& environment) {
  std::vector<std::string> warnings = Lowering(graph, environment, Lowering::Mode::fused).warnings;
  warnings.erase(std::unique(warnings.begin(), warnings.end()), warnings.end());  // Each iteration says the same.
  return warnings;
}

}  // namespace pipeline_runtime
