#include "platform/infer/onnxruntime.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "platform/infer/onnx_file.hpp"
#include "platform/infer/onnxruntime_library.hpp"
#include "runtime/support/thread_pool.hpp"
#include "runtime/tensor/layout.hpp"

namespace pipeline_runtime::infer {
namespace {

template <class Handle>
using OrtOwned = std::unique_ptr<Handle, void (*)(Handle*)>;

/// Tensors, in the two arrays that Run takes.
struct OrtTensors {
  std::vector<const char*> names;
  std::vector<OrtValue*> values;
  std::vector<OrtOwned<OrtValue>> owners;
};

/// A sample for each element of some ports, in memory of its own.
struct Samples {
  std::vector<std::vector<std::byte>> buffers;
  std::vector<View> views;
};

/// Random samples between two limits, as far as the type holds them.
std::vector<std::byte> noise_for(const Port& port, double low, double high) {
  std::vector<std::byte> bytes(port.bytes());
  if (!is_float(port.type)) low = std::max<double>(low, range_of(port.type).low);
  if (!is_float(port.type)) high = std::min<double>(high, port.is_boolean ? 2 : range_of(port.type).high);
  std::minstd_rand random;  // Not seeded: every load must judge a model alike.
  std::uniform_real_distribution<double> between(low, high);
  with_storage(port.type, [&]<class Sample>(Sample) {
    std::generate_n(reinterpret_cast<Sample*>(bytes.data()), element_count(port.shape),
                    [&] { return static_cast<Sample>(between(random)); });
  });
  return bytes;
}

Samples noise_for(const std::vector<Port>& ports, double low, double high) {
  Samples noise;
  for (const Port& port : ports) noise.views.push_back({noise.buffers.emplace_back(noise_for(port, low, high)).data()});
  return noise;
}

class OnnxRuntimeSession final : public Session {
 public:
  OnnxRuntimeSession(const std::string& path, std::vector<Port> inputs, std::vector<Port> outputs)
      : path_(path), inputs_(std::move(inputs)), outputs_(std::move(outputs)) {
    environment_ = create(api_.CreateEnv, api_.ReleaseEnv, ort::kLogOnlyFatal, "pipeline-runtime");
    check(api_.DisableTelemetryEvents(environment_.get()));
    host_memory_ = create(api_.CreateCpuMemoryInfo, api_.ReleaseMemoryInfo, ort::kDeviceAllocator, ort::kDefaultMemory);
    const auto options = create(api_.CreateSessionOptions, api_.ReleaseSessionOptions);
    check(api_.SetSessionLogSeverityLevel(options.get(), ort::kLogOnlyFatal));
    // Left to itself, it pins a thread to each of the machine's cores, and keeps them spinning between frames.
    check(api_.SetIntraOpNumThreads(options.get(), static_cast<int>(ThreadPool::available_cores())));
    check(api_.AddSessionConfigEntry(options.get(), "session.intra_op.allow_spinning", "0"));
    session_ = create(api_.CreateSession, api_.ReleaseSession, environment_.get(), path.c_str(), options.get());
    measure_outputs();
  }

  [[nodiscard]] const std::vector<Port>& outputs() const override { return outputs_; }

  [[nodiscard]] StepBody new_body() const override {
    struct Bound {
      OrtTensors inputs;
      OrtTensors outputs;
    };
    return [this, bound = std::make_shared<Bound>()](const StepCall& call) {
      if (bound->inputs.values.empty()) *bound = {wrap(inputs_, call.inputs), wrap(outputs_, call.outputs)};
      check(run(bound->inputs, bound->outputs));
    };
  }

 private:
  void check(OrtStatus* status) const {
    const OrtOwned<OrtStatus> failure(status, api_.ReleaseStatus);
    if (!failure) return;
    std::string cause = api_.GetErrorMessage(status);
    std::ranges::replace(cause, '\n', ' ');
    throw Error(fmt::format("ONNX Runtime cannot {} '{}': {}", session_ ? "run" : "load", path_, cause));
  }

  /// Calls a function whose last argument receives a new handle.
  template <class Create, class Handle, class... Arguments>
  OrtOwned<Handle> create(Create function, void (*release)(Handle*), Arguments... arguments) const {
    Handle* handle = nullptr;
    check(function(arguments..., &handle));
    return {handle, release};
  }

  /// With no copy, so the network reads and writes the pipeline's own memory.
  [[nodiscard]] OrtTensors wrap(const std::vector<Port>& ports, const std::vector<View>& views) const {
    OrtTensors tensors;
    for (std::size_t i = 0; i < ports.size(); ++i) {
      const Port& port = ports[i];
      tensors.names.push_back(port.name.c_str());
      tensors.owners.push_back(create(api_.CreateTensorWithDataAsOrtValue, api_.ReleaseValue, host_memory_.get(),
                                      views[i].data, port.bytes(), port.shape.data(), port.shape.size(),
                                      onnx_type_of(port)));
      tensors.values.push_back(tensors.owners.back().get());
    }
    return tensors;
  }

  /// Makes the outputs that are null.
  OrtStatus* run(const OrtTensors& inputs, OrtTensors& outputs) const {
    return api_.Run(session_.get(), nullptr, inputs.names.data(), inputs.values.data(), inputs.values.size(),
                    outputs.names.data(), outputs.names.size(), outputs.values.data());
  }

  [[nodiscard]] Shape shape_of(const OrtValue* tensor) const {
    const auto info = create(api_.GetTensorTypeAndShape, api_.ReleaseTensorTypeAndShapeInfo, tensor);
    std::size_t rank = 0;
    check(api_.GetDimensionsCount(info.get(), &rank));
    Shape shape(rank);
    check(api_.GetDimensions(info.get(), shape.data(), rank));
    return shape;
  }

  [[nodiscard]] std::vector<Shape> shapes_for_noise(double low, double high) const {
    const Samples noise = noise_for(inputs_, low, high);
    OrtTensors made{.values = std::vector<OrtValue*>(outputs_.size())};
    for (const Port& output : outputs_) made.names.push_back(output.name.c_str());
    check(run(wrap(inputs_, noise.views), made));
    for (OrtValue* value : made.values) made.owners.emplace_back(value, api_.ReleaseValue);
    std::vector<Shape> shapes(outputs_.size());
    std::ranges::transform(made.values, shapes.begin(), [&](const OrtValue* value) { return shape_of(value); });
    return shapes;
  }

  /// The file's word is not enough: exporters name axes as they please.
  /// An axis stays dynamic if it is empty for zeros, as a detector's list is, or has another size for other data.
  void measure_outputs() {
    std::vector<Shape> shapes = shapes_for_noise(0, 0);
    bool is_as_declared = true;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      Port& output = outputs_[i];
      is_as_declared = is_as_declared && output.has_shape && output.shape == shapes[i];
      output = {output.name, output.type, output.is_boolean, shapes[i]};
      std::ranges::replace(output.shape, 0, kDynamicAxis);
    }
    if (is_as_declared) return;
    for (const auto& [low, high] : {std::pair(0.0, 1.0), std::pair(-1e4, 1e4)}) {
      try {
        shapes = shapes_for_noise(low, high);
      } catch (const Error&) {
        continue;  // Noise need not make sense, as indices for example.
      }
      for (std::size_t i = 0; i < shapes.size(); ++i) {
        Shape& known = outputs_[i].shape;
        for (std::size_t axis = 0; axis < known.size(); ++axis) {
          if (shapes[i].size() != known.size() || shapes[i][axis] != known[axis]) known[axis] = kDynamicAxis;
        }
      }
    }
    // Only when it is handed an output does it object to a wrong size in the file.
    if (std::ranges::all_of(outputs_, &Port::is_fixed)) rehearse();
  }

  void rehearse() const {
    const Samples given = noise_for(inputs_, 0, 0);
    const Samples made = noise_for(outputs_, 0, 0);
    OrtTensors outputs = wrap(outputs_, made.views);
    check(run(wrap(inputs_, given.views), outputs));
  }

  std::string path_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  ort::Api api_ = ort::load_library().api;
  OrtOwned<OrtEnv> environment_{nullptr, api_.ReleaseEnv};
  OrtOwned<OrtMemoryInfo> host_memory_{nullptr, api_.ReleaseMemoryInfo};
  OrtOwned<OrtSession> session_{nullptr, api_.ReleaseSession};
};

}  // namespace

Availability find_onnxruntime() {
  try {
    return {true, "ONNX Runtime " + ort::load_library().version};
  } catch (const Error& missing) {
    return {false, missing.what()};
  }
}

std::unique_ptr<Session> load_with_onnxruntime(const std::string& path, const std::vector<Port>& inputs,
                                               const std::vector<Port>& outputs) {
  return std::make_unique<OnnxRuntimeSession>(path, inputs, outputs);
}

}  // namespace pipeline_runtime::infer
