// Copies of a Description share their contents, so each edit makes new ones. A failed edit changes nothing.
#include "runtime/run/description.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <span>

#include "runtime/config/calibration.hpp"
#include "runtime/config/input.hpp"
#include "runtime/config/yaml.hpp"
#include "runtime/plan/passes.hpp"
#include "runtime/plan/plan.hpp"
#include "runtime/plan/warnings.hpp"
#include "runtime/run/platform.hpp"
#include "runtime/run/step_runner.hpp"
#include "runtime/stage/custom.hpp"

namespace pipeline_runtime {
namespace {

template <class Contents, class Edit>
void edit(std::shared_ptr<const Contents>& contents, Edit&& change) {
  auto edited = std::make_shared<Contents>(*contents);
  change(*edited);
  contents = std::move(edited);
}

Setting given(const std::string& key, const std::string& text, const std::string& origin) {
  return Setting::of_text(key, text, Place::named(origin));
}

void declare_list(Setting& keys, const TensorInfo& list) {
  const std::string origin = "input " + quote(list.name);
  if (list.type != Type::f32 || list.shape.size() != 2 || list.shape[1] != std::ssize(list.columns)) {
    throw ConfigError(fmt::format("{}: a list of {} columns is f32[capacity, {}], not {}", origin, list.columns.size(),
                                  list.columns.size(), describe(list.type, list.shape)));
  }
  for (const char* replaced : {"format", "size", "type", "shape"}) keys.erase(replaced);
  Setting columns = given("columns", "", origin);
  columns.kind = Setting::Kind::list;
  for (const std::string& column : list.columns) columns.items.push_back(given("columns", column, origin));
  keys.put(columns);
  keys.put(given("capacity", std::to_string(list.shape[0]), origin));
}

const StepStage* step_of(const Setting& keys, const CustomStages& custom) {
  const Setting* op = keys.find("op");
  const auto step = std::ranges::find(custom.steps(), op != nullptr ? lowercase(op->scalar) : "", &StepStage::op);
  return step != custom.steps().end() ? &*step : nullptr;
}

std::vector<const Setting*> paths_of_step(const Setting& keys, const CustomStages& custom) {
  const StepStage* step = step_of(keys, custom);
  if (step == nullptr) return {};
  std::vector<const Setting*> paths;
  for (const StageParameter& parameter : step->parameters) {
    const Setting* path = keys.find(parameter.name);
    if (path != nullptr && parameter.kind == StageParameter::Kind::path) paths.push_back(path);
  }
  return paths;
}

/// What is shown needs no device, and is the same on every machine.
Target shown_target(const PipelineFile& file) {
  return read_options(file.runtime).backend == Options::Backend::cpu ? kCpu : kAgxOrin;
}

/// Refuses a step that needs the GPU where only the CPU is allowed.
std::vector<TensorInfo> checked_outputs(const Plan& plan) {
  const Program& program = plan.program;
  const std::string why = plan.options.backend == Options::Backend::cpu ? missing_cpu_body(program) : "";
  if (!why.empty()) throw ConfigError(why);
  return program.describe_outputs();
}

Target target_named(const std::string& architecture) {
  const std::string name = lowercase(architecture);
  const char* end = name.data() + name.size();
  int number = 0;
  if (!name.starts_with("sm_") || std::from_chars(name.data() + 3, end, number).ptr != end || number < 70) {
    throw ConfigError(
        fmt::format("{} is no architecture; write sm_87 for Orin, or sm_110 for Thor", quote(architecture)));
  }
  return gpu_target(number);
}

}  // namespace

Description::Description(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

Description Description::load(const std::string& path) { return parse(read_yaml_text(path), path); }

Description Description::parse(const std::string& text, const std::string& path) {
  return Description(std::make_shared<Contents>(Contents{read_pipeline_file(text, path)}));
}

void Description::set(const std::string& key, const std::string& value) {
  edit(contents_, [&](PipelineFile& file) { file.set(key, value); });
}

void Description::set_source(const std::string& input, const std::string& source) {
  edit(contents_, [&](PipelineFile& file) {
    const Setting setting = given("source", source, input + "=" + source);
    InputEntry& entry = file.input(input, setting.place);
    if (entry.keys.find("values") != nullptr) entry.keys.put(given("constant", "true", input));
    entry.keys.erase("values");
    entry.keys.put(setting);
    entry.source_overridden = true;
    entry.told.reset();
    entry.converted_to.clear();
  });
}

void Description::set_input(const TensorInfo& tensor) {
  edit(contents_, [&](PipelineFile& file) {
    InputEntry& entry = file.input(tensor.name, Place::named(tensor.name));
    entry.told = tensor;
    entry.converted_to.clear();
    for (const char* replaced : {"columns", "capacity"}) entry.keys.erase(replaced);
    if (tensor.is_list()) declare_list(entry.keys, tensor);
  });
}

void Description::set_input(const std::string& input, const std::string& format, std::int64_t width,
                            std::int64_t height) {
  const Setting label = given("format", format, "input " + quote(input));
  const Setting sides = given("size", fmt::format("{}x{}", width, height), "input " + quote(input));
  const Format& known = label.format();
  if (known.trim(sides.size()) != sides.size()) sides.fail(known.size_rule());
  set_input({input, known.type, known.shape(sides.size()), std::string(known.name)});
}

void Description::set_converted_input(const TensorInfo& tensor, const std::string& format) {
  edit(contents_, [&](PipelineFile& file) {
    InputEntry& entry = file.input(tensor.name, Place::named(tensor.name));
    for (const char* replaced : {"format", "size", "type", "shape"}) entry.keys.erase(replaced);
    entry.told = tensor;
    entry.converted_to = format;
  });
}

void Description::set_calibration(const std::string& input, const Calibration& calibration) {
  const std::string origin = "the calibration of " + quote(input);
  Setting keys = given("calibration", "", origin);
  keys.kind = Setting::Kind::map;
  keys.put(given("image_width", std::to_string(calibration.width), origin));
  keys.put(given("image_height", std::to_string(calibration.height), origin));
  keys.put(given("distortion_model", calibration.distortion_model, origin));
  const auto put_numbers = [&](const std::string& key, std::span<const double> values) {
    keys.put(Setting::of_numbers(key, {{std::ssize(values)}, {values.begin(), values.end()}}, keys.place));
  };
  put_numbers("camera_matrix", calibration.camera_matrix);
  put_numbers("distortion_coefficients", calibration.distortion);
  put_numbers("rectification_matrix", calibration.rectification);
  put_numbers("projection_matrix", calibration.projection);
  edit(contents_, [&](PipelineFile& file) { file.input(input, keys.place).keys.put(keys); });
}

void Description::set_custom_stages(const CustomStages& stages) {
  edit(contents_, [&](Contents& contents) {
    contents.custom = stages;
    contents.registry = std::make_shared<Registry>(registry_with(stages));
  });
}

void Description::add_output(const std::string& name, const std::string& path) {
  edit(contents_, [&](PipelineFile& file) {
    auto entry =
        std::ranges::find_if(file.outputs, [&](const OutputEntry& known) { return known.name.scalar == name; });
    if (entry == file.outputs.end()) entry = file.outputs.insert(entry, {given("output", name, name + "=" + path), {}});
    if (!path.empty()) entry->paths = {path};
  });
}

Description Description::split_at_inexact_stages() {
  const Environment environment = contents_->environment();
  const Graph graph = link(*contents_, environment);
  Program program = lower(graph, environment, false);
  prune(program);
  std::set<std::size_t> inexact;
  std::set<std::size_t> unchecked;
  for (const Kernel& kernel : program.kernels) {
    if (!kernel.is_exact()) inexact.insert(kernel.stages.begin(), kernel.stages.end());
    if (kernel.call() != nullptr && !kernel.call()->has_reference) unchecked.insert(*kernel.stages.begin());
  }
  std::vector<GivenResult> results;
  std::vector<std::string> compared;
  for (const std::size_t stage : inexact) {
    for (const TensorId id : program.stages[stage].results) {
      const TensorEntry& result = program.tensors[id];
      results.push_back({result.name, result.spec, !unchecked.contains(stage), result.list, result.source});
      compared.push_back(result.name);
    }
  }
  // Nothing else would show a difference in what such a stage is given.
  for (const std::size_t stage : unchecked) {
    for (const Graph::Link& input : graph.stages[stage].inputs) {
      if (input.node < graph.inputs.size()) continue;
      const std::string& producer = graph.stages[input.node - graph.inputs.size()].name;
      compared.push_back(input.port.empty() ? producer : producer + "." + input.port);
    }
  }
  edit(contents_, [&](PipelineFile& file) {
    std::set<std::string> outputs;
    for (const OutputEntry& output : file.outputs) outputs.insert(output.name.scalar);
    for (const std::string& name : compared) {
      if (outputs.insert(name).second) file.outputs.push_back({given("output", name, name), {}});
    }
  });
  Description reference = *this;
  edit(reference.contents_, [&](PipelineFile& file) { file.given = std::move(results); });
  return reference;
}

std::string Description::name() const { return contents_->name; }

std::vector<InputDeclaration> Description::inputs() const {
  std::vector<InputDeclaration> inputs;
  for (const InputEntry& entry : contents_->inputs) inputs.push_back(declare_input(entry, contents_->folder));
  return inputs;
}

std::vector<OutputDeclaration> Description::outputs() const {
  std::vector<OutputDeclaration> outputs;
  for (const OutputEntry& entry : contents_->outputs)
    outputs.push_back({entry.name.scalar, entry.name.place.text(), entry.paths});
  return outputs;
}

Options Description::options() const { return read_options(contents_->runtime); }

std::vector<std::string> Description::files() const {
  std::vector<std::string> paths;
  const auto add_from = [&](const Setting& keys) {
    const Setting* op = keys.find("op");
    for (const Setting& item : keys.items) {
      const bool is_model = item.key == "model" && op != nullptr && lowercase(op->scalar) == "infer";
      const bool is_labels = item.key == "labels" && op != nullptr && step_of(keys, contents_->custom) == nullptr;
      const bool is_path =
          item.key == "source" || item.key == "calibration" || is_model || lowercase(item.scalar).ends_with(".npy");
      if (item.kind != Setting::Kind::scalar || !(is_path || is_labels) || item.scalar == "-") continue;
      const std::string path = resolve_path(item, contents_->folder);
      paths.push_back(item.key == "calibration" ? calibration_file(path) : path);
    }
  };
  for (const InputEntry& entry : contents_->inputs) add_from(entry.keys);
  for (const StageEntry& entry : contents_->stages) {
    add_from(entry.keys);
    for (const Setting* path : paths_of_step(entry.keys, contents_->custom)) {
      paths.push_back(resolve_path(*path, contents_->folder));
    }
  }
  return paths;
}

std::vector<TensorInfo> Description::output_tensors() const {
  return checked_outputs(make_plan(*contents_, contents_->environment(), kCpu));
}

std::vector<TensorInfo> Description::check() const {
  const Plan plan = make_plan(*contents_, contents_->environment(), kCpu);
  std::vector<TensorInfo> outputs = checked_outputs(plan);
  // A Jetson's GPU has the host's memory. Any other still keeps its frames there.
  const int frames = plan.options.in_flight;
  const bool may_have_its_own =
      plan.options.backend == Options::Backend::cuda && builtin_platform().read_board().model.empty();
  pointing_at(contents_->place, [&] {
    require_memory(plan,
                   may_have_its_own ? frames * plan.arena.bytes_of(Region::frame) : plan.arena.total_bytes(frames),
                   std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE));
  });
  return outputs;
}

std::vector<std::string> Description::warnings() const {
  const Environment environment = contents_->environment();
  return warnings_of(link(*contents_, environment), environment);
}

std::string Description::explain() const {
  return pipeline_runtime::explain(make_plan(*contents_, contents_->environment(), shown_target(*contents_)));
}

std::string Description::dot() const {
  return pipeline_runtime::dot(make_plan(*contents_, contents_->environment(), shown_target(*contents_)));
}

std::string Description::cuda_source() const {
  return builtin_platform().print_cuda(make_plan(*contents_, contents_->environment(), kAgxOrin));
}

std::size_t Description::compile(const std::string& architecture) const {
  return builtin_platform().compile_cuda(make_plan(*contents_, contents_->environment(), target_named(architecture)));
}

}  // namespace pipeline_runtime
