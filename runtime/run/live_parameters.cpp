#include "runtime/run/live_parameters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/plan/passes.hpp"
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

bool has_same_contents(const TensorEntry& a, const TensorEntry& b) {
  return !a.contents || (b.contents && std::memcmp(a.contents->data(), b.contents->data(), a.contents->bytes()) == 0);
}

/// Whether the two differ only in what kernels are handed.
bool is_same_code(const Program& a, const Program& b) {
  const auto same_tensor = [](const TensorEntry& x, const TensorEntry& y) {
    return x.spec.type == y.spec.type && x.spec.shape == y.spec.shape && x.spec.format == y.spec.format &&
           (x.is_live || has_same_contents(x, y));
  };
  const auto same_kernel = [](const Kernel& x, const Kernel& y) {
    return x.body.index() == y.body.index() &&
           (x.formula() == nullptr || x.formula()->roots() == y.formula()->roots()) &&
           (x.primitive() == nullptr || x.primitive()->constants == y.primitive()->constants);
  };
  return a.parameters.size() == b.parameters.size() && std::ranges::equal(a.tensors, b.tensors, same_tensor) &&
         std::ranges::equal(a.kernels, b.kernels, same_kernel);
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

LiveParameters::Entry LiveParameters::find(const std::string& key, const Place& origin) const {
  std::vector<Entry> known = entries();
  Words keys;
  for (Entry& entry : known) {
    if (entry.current.key == key) return std::move(entry);
    keys.emplace_back(entry.current.key);
  }
  throw Mistake(origin, fmt::format("this is no live parameter; {}",
                                    keys.empty() ? "the pipeline has none" : suggest(key, keys)));
}

Setting LiveParameters::keys_with(const Entry& entry, const std::vector<double>& values, const Place& origin) const {
  const Graph::StageNode& stage = graph_.stages[entry.stage];
  const std::string name(entry.declared->name);
  Setting keys = stage.keys;
  if (entry.name.empty()) {
    keys.put(Setting::of_numbers(name, {entry.current.shape, values}, origin));
  } else {
    keys.put(keys.require(name)).put(Setting::of_numbers(entry.name, {{}, values}, origin));
  }
  if (entry.declared->kind == Parameter::Kind::array) {
    // A table's numbers chose the result's type at load, and may not choose again.
    const Program& program = lowered_.value();
    const Type type = program.tensors[program.stages[entry.stage].results[0]].spec.type;
    keys.put(Setting::of_text("type", name_of(type), origin));
  }
  return checked_keys(*stage.type, keys);
}

LiveParameters::Change LiveParameters::set(const std::string& key, const std::vector<double>& values) {
  const Place origin = Place::named(key);
  const Entry entry = find(key, origin);
  const std::size_t count = entry.current.values.size();
  const bool is_for_all = values.size() == 1 && entry.declared->kind == Parameter::Kind::numbers;
  if (values.size() != count && !is_for_all) {
    throw Mistake(
        origin, fmt::format("it was loaded with {} number(s), and must keep them, not have {}", count, values.size()));
  }
  if (!lowered_) lowered_ = lower(graph_, environment_, true);

  Setting& keys = graph_.stages[entry.stage].keys;
  Setting before = std::exchange(keys, keys_with(entry, is_for_all ? std::vector(count, values[0]) : values, origin));
  try {
    Program next = lower(graph_, environment_, true);
    if (!is_same_code(*lowered_, next)) {
      throw Mistake(origin, "this value changes a format, a shape or a kernel; build the pipeline again with it");
    }
    Change change{next.parameters, {}, next.describe_outputs()};
    for (TensorId id = 0; id < std::ssize(next.tensors); ++id) {
      const TensorEntry& tensor = next.tensors[id];
      if (tensor.is_live && !has_same_contents(tensor, lowered_->tensors[id]))
        change.tables[id] = tensor.contents.value();
    }
    for (const Kernel& kernel : next.kernels) {
      if (const ExternalCall* call = kernel.call()) change.call_inputs[call->writes[0]] = call->setup.inputs;
    }
    lowered_ = std::move(next);
    return change;
  } catch (...) {
    keys = std::move(before);
    throw;
  }
}

}  // namespace pipeline_runtime
