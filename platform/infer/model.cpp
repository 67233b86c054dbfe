// A pipeline is planned before it is known which back end will run it, and TensorRT builds for minutes. So an engine
// loads a model only when its body is wanted, or when nothing else can tell the outputs' shapes.
#include "platform/infer/model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <mutex>

#include "pipeline_runtime/reference.hpp"
#include "platform/infer/onnx_file.hpp"
#include "platform/infer/onnxruntime.hpp"
#include "platform/infer/tensorrt/tensorrt.hpp"
#include "platform/io/file.hpp"
#include "runtime/support/words.hpp"

namespace pipeline_runtime::infer {
namespace {

class LazySession {
 public:
  explicit LazySession(std::function<std::unique_ptr<Session>()> load) : load_(std::move(load)) {}

  const Session& get() {
    const std::lock_guard lock(mutex_);
    if (!session_) session_ = load_();
    return *session_;
  }

 private:
  std::function<std::unique_ptr<Session>()> load_;
  std::mutex mutex_;
  std::unique_ptr<Session> session_;
};

void require_fixed(const std::vector<Port>& outputs, const std::string& path) {
  for (const Port& output : outputs) {
    if (output.is_fixed()) continue;
    io::fail_on(path, fmt::format("has the output {} {}, whose size depends on the data; export it with a fixed "
                                  "size, as a detector has without its NMS",
                                  quote(output.name), output.describe()));
  }
}

void require_planned(const std::vector<Port>& outputs, const std::vector<Port>& planned, const std::string& path) {
  require_fixed(outputs, path);
  const auto [given, expected] = std::ranges::mismatch(outputs, planned);
  if (given == outputs.end() || expected == planned.end()) return;
  io::fail_on(path, fmt::format("should give {} as {}, and its engine gives {}; export it again", quote(expected->name),
                                expected->describe(), given->describe()));
}

Network::Runner runner_of(const Availability& engine, const std::shared_ptr<LazySession>& session,
                          const std::vector<Port>& planned, const std::string& path) {
  if (!engine.is_there) return {.why_none = engine.text};
  return {[=](const StepSetup&) -> StepBody {
    try {
      require_planned(session->get().outputs(), planned, path);
      // The session comes first, so that it is destroyed last.
      const auto kept =
          std::make_shared<std::pair<std::shared_ptr<LazySession>, StepBody>>(session, session->get().new_body());
      return [kept](const StepCall& call) { kept->second(call); };
    } catch (const Error& refusal) {
      throw ConfigError(refusal.what());
    }
  }};
}

class ModelFile final : public Model {
 public:
  ModelFile(ModelChoice choice, Logger log) : choice_(std::move(choice)), log_(std::move(log)) {
    const std::string ending = io::ending_of(path());
    const bool is_built = ending == ".engine" || ending == ".plan";
    if (!is_built && ending != ".onnx") io::fail_on(path(), "is no .onnx, .engine or .plan file; export it to ONNX");
    const std::string bytes = io::read_file(path());
    if (!is_built) outline_ = read_onnx_outline(bytes, path());
    for (const std::string& file : outline_.weight_files) {
      std::error_code ignored;
      if (!std::filesystem::is_regular_file(file, ignored))
        io::fail_on(path(), fmt::format("has weights in {}, which is missing; copy that too", quote(file)));
    }
    find_engines(is_built);
    if (!is_built) return;
    built_ = load_tensorrt_engine(bytes, path());
    outline_.inputs = built_->inputs();
  }

  [[nodiscard]] const std::vector<Port>& inputs() const override { return outline_.inputs; }

  Network fix(const std::vector<Port>& fixed_inputs) override {
    const std::lock_guard lock(mutex_);
    for (const auto& [known_inputs, network] : networks_) {
      if (known_inputs == fixed_inputs) return network;
    }
    return networks_.emplace_back(fixed_inputs, network_for(fixed_inputs)).second;
  }

 private:
  [[nodiscard]] const std::string& path() const { return choice_.path; }

  void find_engines(bool is_built) {
    using enum ModelChoice::Engine;
    const bool needs_gpu = is_built || choice_.engine == tensorrt;
    if (is_built && choice_.engine == onnxruntime) io::fail_on(path(), "is TensorRT's; ONNX Runtime takes .onnx files");
    host_ = needs_gpu ? Availability{false, "TensorRT runs only on the GPU"} : find_onnxruntime();
    device_ =
        choice_.engine == onnxruntime ? Availability{false, "ONNX Runtime runs only on the CPU"} : find_tensorrt();
    if (host_.is_there || device_.is_there) return;
    if (needs_gpu) throw Error(device_.text);
    throw Error(
        choice_.engine == onnxruntime
            ? host_.text
            : fmt::format("there is no engine to run it. For the CPU: {}. For the GPU: {}", host_.text, device_.text));
  }

  [[nodiscard]] Network network_for(const std::vector<Port>& inputs) const {
    const auto on_host = std::make_shared<LazySession>(
        [path = path(), inputs, outputs = outline_.outputs] { return load_with_onnxruntime(path, inputs, outputs); });
    const auto on_device = std::make_shared<LazySession>([choice = choice_, log = log_, built = built_, inputs] {
      return (built ? built : build_tensorrt_engine(choice, inputs, log))->session_for(inputs);
    });
    const bool takes_files_word = device_.is_there && !built_ && std::ranges::all_of(outline_.outputs, &Port::is_fixed);
    const std::vector<Port> outputs =
        takes_files_word ? outline_.outputs : (host_.is_there ? on_host : on_device)->get().outputs();
    require_fixed(outputs, path());
    return {outputs, runner_of(host_, on_host, outputs, path()), runner_of(device_, on_device, outputs, path())};
  }

  ModelChoice choice_;
  Logger log_;
  OnnxOutline outline_;                          ///< Of a built engine, only the inputs.
  std::shared_ptr<const TensorRtEngine> built_;  ///< If the file is one.
  Availability host_;
  Availability device_;
  std::mutex mutex_;
  std::vector<std::pair<std::vector<Port>, Network>> networks_;
};

}  // namespace

std::shared_ptr<Model> open_model(const ModelChoice& choice, const Logger& log) {
  return std::make_shared<ModelFile>(choice, log);
}

}  // namespace pipeline_runtime::infer

std::string pipeline_runtime::engines_found() {
  return fmt::format("networks on the CPU: {}\nnetworks on the GPU: {}", infer::find_onnxruntime().text,
                     infer::find_tensorrt().text);
}
