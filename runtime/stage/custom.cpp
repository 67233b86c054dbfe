// Checks what users declare, and makes stage types of it.
#include "runtime/stage/custom.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "runtime/stage/environment.hpp"
#include "runtime/stage/stage.hpp"

namespace pipeline_runtime {
namespace {

[[noreturn]] void refuse(const std::string& op, const std::string& cause) {
  throw ConfigError(fmt::format("custom stage {}: {}", quote(op), cause));
}

void check_declaration(const std::string& op, std::size_t inputs, const std::vector<StageParameter>& parameters,
                       const CustomStages& others) {
  if (!is_identifier(op) || op != lowercase(op)) refuse(op, "its op must be small letters, digits and underscores");
  const auto holds_op = [&](const StageType& type) { return type.op == op && !type.yields_to_custom; };
  if (std::ranges::any_of(registry_with(others), holds_op)) refuse(op, "that op is taken; choose another");
  if (inputs < 1 || inputs > kMaxStageInputs) refuse(op, fmt::format("it must have 1 to {} inputs", kMaxStageInputs));
  std::set<std::string_view> taken(kCommonKeys.begin(), kCommonKeys.end());
  taken.insert({"each", "border"});
  for (const StageParameter& parameter : parameters) {
    if (!is_identifier(parameter.name) || !taken.insert(parameter.name).second) {
      refuse(op, fmt::format("the parameter name {} is taken, reserved or no identifier", quote(parameter.name)));
    }
    if (parameter.kind == StageParameter::Kind::number && parameter.fallback) {
      const Place origin = Place::named("custom stage " + quote(op));
      static_cast<void>(Setting::of_text(parameter.name, *parameter.fallback, origin).number());
    }
  }
}

/// Its texts are views into `custom`, which its `lower` must keep.
template <class Custom>
StageType type_of(const Custom& custom, std::size_t inputs) {
  StageType type{.op = custom.op, .help = custom.help, .min_inputs = inputs, .max_inputs = inputs};
  for (const StageParameter& given : custom.parameters) {
    const Parameter declared = given.kind == StageParameter::Kind::number
                                   ? parameter::number(given.name, given.help).or_nan().live()
                                   : parameter::texts(given.name, given.help);
    type.parameters.push_back(given.fallback ? declared.otherwise(*given.fallback) : declared);
  }
  return type;
}

}  // namespace

void CustomStages::add(FormulaStage stage) {
  check_declaration(stage.op, stage.inputs.size(), stage.parameters, *this);
  if (stage.formula.empty()) refuse(stage.op, "it has no formula");
  for (const StageParameter& parameter : stage.parameters) {
    if (parameter.kind == StageParameter::Kind::number) continue;
    refuse(stage.op, fmt::format("a formula's parameters are numbers, and {} is not", quote(parameter.name)));
  }
  formulas_.push_back(std::move(stage));
}

void CustomStages::add(StepStage stage) {
  check_declaration(stage.op, stage.inputs, stage.parameters, *this);
  if (!stage.results) refuse(stage.op, "it needs `results`");
  if (!stage.cpu && !stage.cuda) refuse(stage.op, "it needs `cpu`, `cuda` or both");
  steps_.push_back(std::move(stage));
}

Registry registry_with(const CustomStages& custom) {
  const Registry& builtin = builtin_environment().stages;
  const StageType& expr = *std::ranges::find(builtin, "expr", &StageType::op);
  Registry registry = builtin;
  std::erase_if(registry, [&](const StageType& type) {
    return std::ranges::count(custom.formulas(), type.op, &FormulaStage::op) > 0 ||
           std::ranges::count(custom.steps(), type.op, &StepStage::op) > 0;
  });
  for (const FormulaStage& given : custom.formulas()) {
    const auto kept = std::make_shared<const FormulaStage>(given);
    StageType& type = registry.emplace_back(type_of(*kept, kept->inputs.size()));
    type.parameters.push_back(*std::ranges::find(expr.parameters, "border", &Parameter::name));
    type.lower = [kept, &expr](Stage& stage) { return lower_formula_stage(stage, *kept, expr); };
  }
  for (const StepStage& given : custom.steps()) {
    const auto kept = std::make_shared<const StepStage>(given);
    StageType& type = registry.emplace_back(type_of(*kept, kept->inputs));
    type.accepts_yuv = true;
    type.lower = [kept](Stage& stage) { return lower_step_stage(stage, kept); };
  }
  return registry;
}

}  // namespace pipeline_runtime
