// Stages of your own, which a pipeline file uses by their op, as it does the built-in ones.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pipeline_runtime/tensor.hpp"

#pragma GCC visibility push(default)
namespace pipeline_runtime {

struct StageParameter {
  enum class Kind : std::uint8_t {
    number,  ///< It is live: Pipeline::set changes it.
    text,
    path,  ///< A file to read, relative to the pipeline file.
  };

  std::string name;
  std::string help;
  std::optional<std::string> fallback{};  ///< Written as in the file. Without one the parameter is required.
  Kind kind = Kind::number;
};

/// A stage in the language of `expr`. It fuses with its neighbours, runs on every back end, and takes `border`.
struct FormulaStage {
  std::string op;
  std::string help;
  std::vector<std::string> inputs;         ///< What the formula calls them.
  std::vector<StageParameter> parameters;  ///< Numbers.
  std::vector<std::string> formula;        ///< One for all channels, or one for each channel of the result.
  bool keeps_type = false;                 ///< The result has the first input's type, not f32.
};

/// One use of a StepStage in a pipeline file.
struct StepSetup {
  std::string name;
  std::vector<TensorInfo> inputs;            ///< As at load; StepCall::tensors has those of a frame.
  std::map<std::string, std::string> texts;  ///< The texts and paths, by name.
  std::map<std::string, double> numbers;     ///< As at load; for `results`, also as Pipeline::set changes them.
};

/// One frame of it. The rows of its views have no padding, and each view starts on a multiple of 16 bytes.
struct StepCall {
  std::vector<View> inputs;
  std::vector<View> outputs;          ///< They hold anything at first.
  std::vector<float> numbers;         ///< As of this frame, in the order in which they were declared.
  Stream stream = nullptr;            ///< On CUDA, where all of its work goes. The context is current.
  bool is_first = false;              ///< Forget the frames before: they warmed the pipeline up, or it was reset.
  std::vector<TensorInfo> tensors{};  ///< The inputs, with the transforms and camera matrices that this frame has.
};

/// Called for one frame at a time. On CUDA it only enqueues. It must not call its own pipeline.
/// An exception fails the pipeline, with its message.
using StepBody = std::function<void(const StepCall&)>;

/// A stage that runs your code on whole tensors: a kernel of your own, or an inference engine.
struct StepStage {
  std::string op;
  std::string help;
  std::size_t inputs = 1;
  std::vector<StageParameter> parameters;
  /// Gives each result's type, shape and any format; if there are several, also its `name`, which the file writes as
  /// STAGE.NAME. It is called again for each live change. To refuse a setup, throw with the cause and the fix.
  std::function<std::vector<TensorInfo>(const StepSetup&)> results;
  /// These make the body as a pipeline is built, which is the time to allocate. One of them may be left out;
  /// without `cuda`, a pipeline on the GPU runs the CPU body between two copies.
  std::function<StepBody(const StepSetup&)> cpu;
  std::function<StepBody(const StepSetup&)> cuda;
  /// The CUDA body enqueues the same work whenever it gets the same call, never waits for the device, and keeps nothing
  /// from one frame to the next. That work is then captured into the frame's graph, and the body is called again only
  /// after a live parameter has changed.
  bool capturable = false;
};

/// A declaration that is incomplete, or whose op is taken, throws ConfigError.
class CustomStages {
 public:
  void add(FormulaStage stage);
  void add(StepStage stage);
  /// Adds the stages of a shared library that defines `pipeline_runtime_plugin`. It is never unloaded.
  void load_plugin(const std::string& path);

  [[nodiscard]] const std::vector<FormulaStage>& formulas() const { return formulas_; }
  [[nodiscard]] const std::vector<StepStage>& steps() const { return steps_; }

 private:
  std::vector<FormulaStage> formulas_;
  std::vector<StepStage> steps_;
};

}  // namespace pipeline_runtime

/// What a plugin defines.
extern "C" void pipeline_runtime_plugin(pipeline_runtime::CustomStages& stages);
#pragma GCC visibility pop
