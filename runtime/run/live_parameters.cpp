#include "runtime/run/live_parameters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "runtime/plan/warnings.hpp"
#include "runtime/stage/stage.hpp"

namespace pipeline_runtime {
namespace {

Environment remembering_arrays(Environment environment) {
  environment.read_array = [read = environment.read_array,
                            known = std::make_shared<std::map<std::string, Array>>()](const std::string& path) {
    if (!known->contains(path)) known->emplace(path, read(path));
    return known->at(path);
  };
  return environment;
}

}  // namespace

LiveParameters::LiveParameters(const PipelineFile& file, const Environment& environment)
    : file_(file), environment_(remembering_arrays(environment)), graph_(link(file, environment_)) {}

Plan LiveParameters::make_plan(const Target& target) const {
  return pipeline_runtime::make_plan(file_, graph_, environment_, target);
}

std::vector<std::string> LiveParameters::warnings() const { return warnings_of(graph_, environment_); }

std::vector<LiveParameters::Entry> LiveParameters::entries() const {
  std::vector<Entry> found;
  for (std::size_t index = 0; index < graph_.stages.size(); ++index) {
    const Graph::StageNode& stage = graph_.stages[index];
    for (const Parameter& declared : stage.type->parameters) {
      const Setting* given = stage.keys.find(declared.name);
      if (!declared.is_live || given == nullptr || given->from() != nullptr) continue;
      const auto add = [&](const std::string& name, Numbers numbers) {
        const std::string key = fmt::format("{}.{}{}{}", stage.name, declared.name, name.empty() ? "" : ".", name);
        found.push_back({index,
                         &declared,
                         name,
                         {key, std::string(declared.help), std::move(numbers.shape), std::move(numbers.values)}});
      };
      if (declared.kind == Parameter::Kind::named_numbers) {
        for (const Setting& item : given->items) {
          if (item.from() == nullptr) add(item.key, item.numbers());
        }
      } else {
        add("", declared.kind == Parameter::Kind::array ? read_array(*given, graph_.folder, environment_)
                                                        : given->numbers());
      }
    }
  }
  return found;
}

std::vector<LiveParameter> LiveParameters::list() const {
  std::vector<LiveParameter> parameters;
  for (Entry& entry : entries()) parameters.push_back(std::move(entry.current));
  return parameters;
}

LiveParameters::Entry& LiveParameters::find(const std::string& key, const Place& origin) {
  for (Entry& entry : entries_) {
    if (entry.current.key == key) return entry;
  }
  Words keys;
  for (const Entry& entry : entries_) keys.emplace_back(entry.current.key);
  throw Mistake(origin, fmt::format("this is no live parameter; {}",
                                    keys.empty() ? "the pipeline has none" : suggest(key, keys)));
}

Setting LiveParameters::setting_with(const Entry& entry, const std::vector<double>& values, const Place& origin) const {
  const std::string name(entry.declared->name);
  Setting setting = entry.name.empty() ? Setting::of_numbers(name, {entry.current.shape, values}, origin)
                                       : graph_.stages[entry.stage].keys.require(name);
  if (!entry.name.empty()) setting.put(Setting::of_numbers(entry.name, {{}, values}, origin));
  check_value(*entry.declared, setting);
  return setting;
}

LiveParameters::Change LiveParameters::set(const std::string& key, const std::vector<double>& values) {
  if (!lowered_) {
    entries_ = entries();
    lowered_.emplace(graph_, environment_, Lowering::Mode::values_only);
  }
  const Program& program = lowered_->program;
  const Place origin = Place::named(key);
  Entry& entry = find(key, origin);
  const std::size_t count = entry.current.values.size();
  const bool is_for_all = values.size() == 1 && entry.declared->kind == Parameter::Kind::numbers;
  if (values.size() != count && !is_for_all) {
    throw Mistake(
        origin, fmt::format("it was loaded with {} number(s), and must keep them, not have {}", count, values.size()));
  }

  Setting& keys = graph_.stages[entry.stage].keys;
  if (entry.declared->kind == Parameter::Kind::array) {
    // A table's numbers chose the result's type at load, and may not choose again.
    keys.put(
        Setting::of_text("type", name_of(program.tensors[program.stages[entry.stage].results[0]].spec.type), origin));
  }
  Setting& setting = *std::ranges::find(keys.items, entry.declared->name, &Setting::key);
  Setting before =
      std::exchange(setting, setting_with(entry, is_for_all ? std::vector(count, values[0]) : values, origin));
  try {
    std::optional<Lowering::Difference> difference = lowered_->follow_change(entry.stage);
    if (!difference)
      throw Mistake(origin, "this value changes a format, a shape or a kernel; build the pipeline again with it");
    Change change{std::move(*difference), program.parameters};
    if (change.has_moved_pixels) change.outputs = program.describe_outputs();
    return change;
  } catch (...) {
    setting = std::move(before);
    throw;
  }
}

}  // namespace pipeline_runtime
