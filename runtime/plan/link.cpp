#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "runtime/config/lines.hpp"
#include "runtime/plan/graph.hpp"

namespace pipeline_runtime {
namespace {

class Names {
 public:
  explicit Names(const PipelineFile& file) : names_(file.tensor_names()) {
    for (std::size_t node = 0; node < names_.size(); ++node) nodes_[names_[node]] = node;
  }

  [[nodiscard]] Graph::Link at(std::size_t node, const Place& place) const {
    return {node, std::string(names_[node]), "", place};
  }

  [[nodiscard]] Graph::Link find(const Setting& name) const {
    const std::string_view text = name.text();
    const std::size_t dot = text.ends_with('.') ? std::string_view::npos : text.find('.');
    const auto found = nodes_.find(text.substr(0, dot));
    if (found == nodes_.end()) name.fail("is no input or stage; " + suggest(name.text(), names_));
    return {found->second, name.text(), dot == std::string_view::npos ? "" : name.text().substr(dot + 1), name.place};
  }

 private:
  Words names_;
  std::unordered_map<std::string_view, std::size_t> nodes_;
};

const StageType& find_type(const Setting& op, const Registry& registry) {
  Words ops;
  for (const StageType& type : registry) ops.push_back(type.op);
  return registry[op.choice(ops, "'pipeline-run --list-stages' names the ops, and '--plugin' adds yours")];
}

std::vector<Graph::Link> link_inputs(const Graph::StageNode& stage, std::size_t node, const Graph& graph,
                                     const Names& names) {
  const StageType& type = *stage.type;
  const Setting* in = stage.keys.find("in");
  std::vector<Graph::Link> links;
  if (in == nullptr) {
    if (node == graph.inputs.size() && node > 1) {
      throw Mistake(stage.keys.place, "the pipeline has several inputs; say with 'in' which one this stage reads");
    }
    links.push_back(names.at(node - 1, stage.keys.place));
  } else if (in->kind == Setting::Kind::map && type.names_inputs) {
    for (const Setting& item : in->items) links.emplace_back(names.find(item)).name = item.key;
  } else {
    for (const Setting& item : in->one_or_more()) links.push_back(names.find(item));
  }
  if (links.size() < type.min_inputs || links.size() > type.max_inputs) {
    const std::string wanted = type.min_inputs == type.max_inputs
                                   ? std::to_string(type.min_inputs)
                                   : fmt::format("{} to {}", type.min_inputs, type.max_inputs);
    throw Mistake(in != nullptr ? in->place : stage.keys.place,
                  fmt::format("{} reads {} input(s), not {}; list them under 'in'", type.op, wanted, links.size()));
  }
  return links;
}

void link_parameters(Graph::StageNode& stage, const Names& names) {
  const auto link_if_named = [&](const Setting& value, std::string key) {
    if (const Setting* name = value.from()) stage.inputs.emplace_back(names.find(*name)).parameter = std::move(key);
  };
  for (const Parameter& parameter : stage.type->parameters) {
    const Setting* given = stage.keys.find(parameter.name);
    if (given == nullptr) continue;
    link_if_named(*given, given->key);
    if (parameter.kind != Parameter::Kind::named_numbers) continue;
    for (const Setting& item : given->items) link_if_named(item, given->key + "." + item.key);
  }
}

/// Once, so that a later change to a live parameter does not depend on the files.
void read_line_files(Graph::StageNode& stage, const std::string& folder) {
  for (const Parameter& parameter : stage.type->parameters) {
    const Setting* given = stage.keys.find(parameter.name);
    if (given != nullptr && parameter.kind == Parameter::Kind::lines) stage.keys.put(read_lines(*given, folder));
  }
}

[[noreturn]] void report_cycle(const Graph& graph, const std::vector<std::size_t>& path, std::size_t again) {
  std::string loop;
  for (auto at = std::ranges::find(path, again); at != path.end(); ++at) loop += graph.stages[*at].name + " <- ";
  const Graph::StageNode& stage = graph.stages[again];
  const Setting* in = stage.keys.find("in");
  throw Mistake(in != nullptr ? in->place : stage.keys.place,
                fmt::format("stage {}: it is in a cycle: {}{}; only a 'previous' stage with 'like' may close one",
                            quote(stage.name), loop, stage.name));
}

/// Depth first, without recursion: a chain may be thousands of stages long.
std::vector<std::size_t> sort_stages(const Graph& graph) {
  enum class Mark : std::uint8_t { fresh, open, done };
  std::vector<Mark> marks(graph.stages.size());
  std::vector<std::size_t> order;
  for (std::size_t first = 0; first < graph.stages.size(); ++first) {
    if (marks[first] == Mark::done) continue;
    for (std::vector<std::size_t> path = {first}; !path.empty();) {
      const std::size_t stage = path.back();
      marks[stage] = Mark::open;
      const std::vector<Graph::Link>& inputs = graph.stages[stage].inputs;
      const auto pending = std::ranges::find_if(inputs, [&](const Graph::Link& input) {
        return input.node >= graph.inputs.size() && marks[input.node - graph.inputs.size()] != Mark::done;
      });
      if (pending == inputs.end()) {
        marks[stage] = Mark::done;
        order.push_back(stage);
        path.pop_back();
        continue;
      }
      const std::size_t next = pending->node - graph.inputs.size();
      if (marks[next] == Mark::open) report_cycle(graph, path, next);
      path.push_back(next);
    }
  }
  return order;
}

/// Puts a `color` stage of the input's own name between it and all that read it.
void add_conversion(Graph& graph, const Graph::Link& input, const std::string& format, const Registry& registry) {
  const auto redirect = [&](Graph::Link& link) {
    if (link.node == input.node) link.node = graph.inputs.size() + graph.stages.size();
  };
  for (Graph::StageNode& stage : graph.stages) {
    std::ranges::for_each(stage.inputs, redirect);
    if (stage.late_input) redirect(*stage.late_input);
  }
  std::ranges::for_each(graph.outputs, redirect);
  Setting keys = Setting::of_text(input.name, "", input.place);
  keys.kind = Setting::Kind::map;
  keys.put(Setting::of_text("op", "color", input.place));
  keys.put(Setting::of_text("to", format, input.place));
  const StageType& type = find_type(keys.require("op"), registry);
  graph.order.insert(graph.order.begin(), graph.stages.size());
  graph.stages.push_back({input.name, &type, checked_keys(type, keys), {input}});
}

void add_given_results(Graph& graph, const std::vector<GivenResult>& given) {
  const std::size_t first_stage = graph.inputs.size();
  std::unordered_map<std::string, std::size_t> nodes;
  for (const GivenResult& result : given) {
    nodes[result.name] = graph.inputs.size();
    graph.inputs.push_back({.name = result.name, .spec = result.spec, .list = result.list, .source = result.source});
  }
  const auto renumber = [&](Graph::Link& link, bool is_read) {
    if (link.node < first_stage) return;
    const auto found =
        nodes.find(graph.stages[link.node - first_stage].name + (link.port.empty() ? "" : ".") + link.port);
    link.node += given.size();
    if (found == nodes.end()) return;
    if (is_read || !given[found->second - first_stage].is_recomputed)
      link = {found->second, link.name, "", link.place, link.parameter};
  };
  for (Graph::StageNode& stage : graph.stages) {
    for (Graph::Link& input : stage.inputs) renumber(input, true);
    if (stage.late_input) renumber(*stage.late_input, true);
  }
  for (Graph::Link& output : graph.outputs) renumber(output, false);
}

}  // namespace

Graph link(const PipelineFile& file, const Environment& environment) {
  const Names names(file);
  Graph graph{file.folder};
  for (const InputEntry& entry : file.inputs)
    graph.inputs.push_back(resolve_input(entry, file.folder, environment.read_first_frame));
  for (const StageEntry& entry : file.stages) {
    about("stage " + quote(entry.name), [&] {
      const StageType& type = find_type(entry.keys.require("op"), environment.stages);
      Graph::StageNode stage{entry.name, &type, checked_keys(type, entry.keys)};
      stage.inputs = link_inputs(stage, graph.inputs.size() + graph.stages.size(), graph, names);
      if (const Setting* like = stage.keys.find("like"); like != nullptr && type.delays_input) {
        stage.late_input = std::exchange(stage.inputs[0], names.find(*like));
      }
      link_parameters(stage, names);
      read_line_files(stage, file.folder);
      graph.stages.push_back(std::move(stage));
    });
  }
  graph.order = sort_stages(graph);
  for (const OutputEntry& output : file.outputs) graph.outputs.push_back(names.find(output.name));
  if (graph.outputs.empty()) throw Mistake(file.place, "there are no outputs; name one, as in 'outputs: [NAME]'");
  for (std::size_t node = 0; node < file.inputs.size(); ++node) {
    const InputEntry& entry = file.inputs[node];
    if (!entry.converted_to.empty())
      add_conversion(graph, names.at(node, entry.keys.key_place), entry.converted_to, environment.stages);
  }
  if (!file.given.empty()) add_given_results(graph, file.given);
  return graph;
}

}  // namespace pipeline_runtime
