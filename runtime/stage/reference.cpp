#include "pipeline_runtime/reference.hpp"

#include <fmt/core.h>

#include "pipeline_runtime/error.hpp"
#include "runtime/stage/custom.hpp"

namespace pipeline_runtime {
namespace {

std::string values_of(const Parameter& parameter) {
  // In the order of Parameter::Kind.
  constexpr std::array<std::string_view, 12> kKinds = {"number",         "integer",
                                                       "number(s)",      "integer(s)",
                                                       "size",           "",
                                                       "true or false",  "array",
                                                       "text",           "list of texts, or a file",
                                                       "map of numbers", "name"};
  if (parameter.kind == Parameter::Kind::word) return list_words(parameter.words);
  const std::string_view kind = kKinds.at(static_cast<std::size_t>(parameter.kind));
  if (parameter.high < 1e9) return fmt::format("{}, {} to {}", kind, parameter.low, parameter.high);
  if (parameter.low > 0 && parameter.low < 1) return fmt::format("{} above 0", kind);
  return parameter.low >= 0 ? fmt::format("{} from {}", kind, parameter.low) : std::string(kind);
}

std::string describe(const StageType& type) {
  std::string text = fmt::format("### {}\n\n{}\n", type.op, type.help);
  if (!type.example.empty()) text += fmt::format("\n```yaml\n- {{op: {}, {}}}\n```\n", type.op, type.example);
  if (!type.parameters.empty()) text += "\n| parameter | values | default | meaning |\n|---|---|---|---|\n";
  for (const Parameter& parameter : type.parameters) {
    text += fmt::format("| `{}` | {}{} | {} | {} |\n", parameter.name, values_of(parameter),
                        parameter.is_live ? "; live" : "", parameter.is_required ? "required" : parameter.fallback,
                        parameter.help);
  }
  return text;
}

}  // namespace

std::vector<std::string> stage_ops(const CustomStages& custom) {
  std::vector<std::string> ops;
  for (const StageType& type : registry_with(custom)) ops.emplace_back(type.op);
  return ops;
}

std::string describe_stage(const std::string& op, const CustomStages& custom) {
  const Registry registry = registry_with(custom);
  Words ops;
  for (const StageType& type : registry) {
    if (type.op == lowercase(op)) return describe(type);
    ops.push_back(type.op);
  }
  throw ConfigError(fmt::format("there is no op {}; {}", quote(op), suggest(op, ops, "--list-stages names them")));
}

}  // namespace pipeline_runtime
