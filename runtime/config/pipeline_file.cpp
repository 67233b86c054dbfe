#include "runtime/config/pipeline_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "runtime/config/each.hpp"
#include "runtime/config/limits.hpp"
#include "runtime/config/path.hpp"
#include "runtime/config/yaml.hpp"

namespace pipeline_runtime {
namespace {

constexpr std::int64_t kMaxStreams = 32;
constexpr std::int64_t kMaxInFlight = 64;

void claim_name(const std::string& name, const Place& place, std::set<std::string>& taken) {
  static constexpr std::array<std::string_view, 6> kReserved = {"x", "y", "c", "width", "height", "runtime"};
  const auto fail = [&](std::string_view problem) {
    throw Mistake(place, fmt::format("the name {} {}", quote(name), problem));
  };
  if (!is_identifier(name)) fail("must be letters, digits and underscores, and not start with a digit");
  if (name.size() > limits::kNameLength) fail(fmt::format("is over {} characters long", limits::kNameLength));
  if (std::ranges::find(kReserved, name) != kReserved.end()) fail("is reserved; choose another");
  if (!taken.insert(name).second) fail("is taken; give this stage a 'name' of its own");
}

std::vector<OutputEntry> read_outputs(const Setting& outputs) {
  std::vector<OutputEntry> entries;
  if (outputs.kind == Setting::Kind::map) {
    for (const Setting& item : outputs.items) {
      entries.push_back({Setting::of_text("output", item.key, item.key_place), {}});
      if (item.kind == Setting::Kind::null) continue;
      for (const Setting& path : item.one_or_more()) entries.back().paths.push_back(checked_path(path, ""));
    }
  } else if (outputs.kind != Setting::Kind::null) {
    std::set<std::string> seen;
    for (const Setting& name : outputs.one_or_more()) {
      if (!seen.insert(name.text()).second) name.fail("is listed twice; remove one");
      entries.push_back({name, {}});
    }
  }
  for (OutputEntry& entry : entries) entry.name.key = "output";
  return entries;
}

}  // namespace

PipelineFile read_pipeline_file(const std::string& text, const std::string& path) {
  const Setting root = parse_yaml(text, start_of_file(path));
  if (root.kind != Setting::Kind::map) {
    throw Mistake(root.place, "this is not a pipeline; it needs the keys 'inputs', 'stages' and 'outputs'");
  }
  if (const Setting* version = root.find("version"); version != nullptr && version->number() != 1) {
    version->fail("is unknown to this release, which reads version 1");
  }
  root.allow_keys({"version", "name", "inputs", "stages", "outputs", "runtime"});

  const std::filesystem::path file_path(path);
  PipelineFile file{.name = file_path.stem(), .folder = file_path.parent_path(), .place = root.place};
  if (const Setting* name = root.find("name")) file.name = name->text();
  if (const Setting* runtime = root.find("runtime")) file.runtime = *runtime;
  if (const Setting* outputs = root.find("outputs")) file.outputs = read_outputs(*outputs);

  std::set<std::string> taken;
  const Setting& inputs = root.require("inputs");
  if (inputs.kind != Setting::Kind::map || inputs.items.empty()) {
    inputs.fail("must name each input, as in 'camera: {format: rgb8, size: 640x480}'");
  }
  if (inputs.items.size() > limits::kInputs) inputs.fail(fmt::format("has over {} entries", limits::kInputs));
  for (const Setting& input : inputs.items) {
    claim_name(input.key, input.key_place, taken);
    file.inputs.push_back({.keys = input, .written = std::make_shared<Setting>(input)});
  }

  std::vector<Setting> stages;
  if (const Setting* list = root.find("stages")) stages = expand_stages(*list);
  for (Setting& stage : stages) {
    const Setting* name = stage.find("name");
    const Setting& naming = name != nullptr ? *name : stage.require("op");
    const std::string stage_name = name != nullptr ? name->text() : lowercase(naming.text());
    claim_name(stage_name, naming.place, taken);
    file.stages.push_back({stage_name, std::move(stage)});
  }
  return file;
}

InputEntry& PipelineFile::input(const std::string& input_name, const Place& asked_at) {
  Words names;
  for (InputEntry& entry : inputs) {
    if (entry.keys.key == input_name) return entry;
    names.emplace_back(entry.keys.key);
  }
  throw Mistake(asked_at, fmt::format("there is no input {}; {}", quote(input_name), suggest(input_name, names)));
}

Words PipelineFile::tensor_names() const {
  Words names;
  for (const InputEntry& entry : inputs) names.emplace_back(entry.keys.key);
  for (const StageEntry& entry : stages) names.emplace_back(entry.name);
  return names;
}

void PipelineFile::set(const std::string& key, const std::string& value) {
  const Place origin = Place::named(fmt::format("{}={}", key, value));
  std::size_t dot = key.find('.');
  if (dot == std::string::npos) throw Mistake(origin, "write STAGE.PARAM, INPUT.KEY or runtime.KEY before the '='");
  const std::string owner = key.substr(0, dot);

  Setting* target = owner == "runtime" ? &runtime : nullptr;
  for (InputEntry& entry : inputs) target = entry.keys.key == owner ? &entry.keys : target;
  for (StageEntry& entry : stages) target = entry.name == owner ? &entry.keys : target;
  if (target == nullptr) {
    Words names = tensor_names();
    names.emplace_back("runtime");
    throw Mistake(origin, fmt::format("there is no stage or input {}; {}", quote(owner), suggest(owner, names)));
  }
  if (key.substr(dot + 1) == "name") throw Mistake(origin, "a name cannot be replaced");
  if (std::ranges::count(key, '.') > std::ptrdiff_t{limits::kNesting})
    throw Mistake(origin, "the key has too many dots");

  // Further dots lead into maps, as in STAGE.params.gain.
  while (dot != std::string::npos) {
    const std::size_t next = key.find('.', dot + 1);
    const std::string part = key.substr(dot + 1, next - dot - 1);
    const Setting* existing = target->find(part);
    Setting entry = next == std::string::npos ? parse_yaml(value, origin) : existing != nullptr ? *existing : Setting{};
    entry.key = part;
    entry.key_place = origin;
    target = &target->put(std::move(entry));
    dot = next;
  }
}

std::string resolve_path(const Setting& setting, const std::string& folder) {
  return setting.place.line == 0 ? setting.text()
                                 : (std::filesystem::path(folder) / checked_path(setting, folder)).string();
}

Options read_options(const Setting& runtime) {
  return about("runtime", [&] {
    runtime.allow_keys({"backend", "streams", "in_flight", "fuse", "launch", "memory", "rows", "when_full",
                        "deadline_ms", "sync_ms", "priority"});
    Options options;
    const auto choose = [&]<class Choice>(std::string_view key, Choice& choice, const Words& words) {
      if (const Setting* setting = runtime.find(key)) choice = static_cast<Choice>(setting->choice(words));
    };
    const auto count = [&](std::string_view key, int& number, std::int64_t most) {
      if (const Setting* setting = runtime.find(key)) number = static_cast<int>(setting->integer({1, most}));
    };
    choose("backend", options.backend, {"auto", "cuda", "cpu"});
    choose("launch", options.launch, {"auto", "graph", "streams"});
    choose("memory", options.memory, {"auto", "copy", "mapped"});
    choose("rows", options.rows, {"any", "aligned"});
    choose("when_full", options.when_full, {"auto", "wait", "drop_oldest", "drop_newest"});
    choose("priority", options.priority, {"normal", "high"});
    count("streams", options.streams, kMaxStreams);
    count("in_flight", options.in_flight, kMaxInFlight);
    if (const Setting* fuse = runtime.find("fuse")) options.fuse = fuse->flag();
    if (const Setting* deadline = runtime.find("deadline_ms")) {
      options.deadline_ms = deadline->number();
      if (!(*options.deadline_ms > 0)) deadline->fail("must be above 0");
    }
    if (const Setting* sync = runtime.find("sync_ms")) {
      options.sync_ms = sync->number();
      if (!(*options.sync_ms >= 0)) sync->fail("must be at least 0");
    }
    return options;
  });
}

}  // namespace pipeline_runtime
