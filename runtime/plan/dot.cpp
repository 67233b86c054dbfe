// The plan as a graph, for drawing.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "runtime/plan/dataflow.hpp"
#include "runtime/plan/plan.hpp"

namespace pipeline_runtime {
namespace {

constexpr std::array<std::string_view, 6> kStreamColors = {"#d8eafa", "#fde6cd", "#d5f1e4",
                                                           "#f6def0", "#f7f1c4", "#fbdcdd"};

/// Graphviz reads backslashes and HTML's entities even between quotes.
std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    if (c == '"' || c == '\\') safe += '\\';
    safe += c == '&' ? "&amp;" : std::string(1, static_cast<unsigned char>(c) < ' ' ? ' ' : c);
  }
  return safe;
}

std::string kernel_node(const Plan& plan, std::size_t kernel) {
  const int stream = plan.order.launches[kernel].stream;
  std::string label = fmt::format("kernel {} on stream {}\\n", kernel, stream);
  for (const std::size_t index : plan.program.kernels[kernel].stages) {
    const StageRecord& stage = plan.program.stages[index];
    label += stage.name + (stage.op == stage.name ? "" : " (" + stage.op + ")") + "\\l";
  }
  return fmt::format("  k{} [shape=box, style=\"rounded,filled\", fillcolor=\"{}\", label=\"{}\"]\n", kernel,
                     kStreamColors[stream % kStreamColors.size()], label);
}

}  // namespace

std::string dot(const Plan& plan) {
  const Program& program = plan.program;
  const Dataflow flow(program);
  std::string text = fmt::format(
      "digraph {{\n  graph [label=\"{}\", labelloc=t, fontname=sans]\n  node [fontname=sans, fontsize=11]\n",
      escaped(plan.name));
  for (std::size_t kernel = 0; kernel < program.kernels.size(); ++kernel) text += kernel_node(plan, kernel);
  for (std::size_t id = 0; id < program.tensors.size(); ++id) {
    const TensorEntry& tensor = program.tensors[id];
    const std::optional<std::size_t>& writer = flow.writer[id];
    if (!writer && flow.readers[id].empty() && !tensor.is_output) continue;
    text += fmt::format("  t{} [shape={}, label=\"{}\\n{}\"]\n", id,
                        tensor.is_output || tensor.role == Role::input ? "box" : "plaintext", escaped(tensor.name),
                        tensor.spec.describe());
    if (writer) text += fmt::format("  k{} -> t{}\n", *writer, id);
    for (const std::size_t reader : flow.readers[id]) text += fmt::format("  t{} -> k{}\n", id, reader);
    if (writer && tensor.previous)
      text += fmt::format("  t{} -> t{} [style=dashed, constraint=false]\n", id, *tensor.previous);
  }
  return text + "}\n";
}

}  // namespace pipeline_runtime
