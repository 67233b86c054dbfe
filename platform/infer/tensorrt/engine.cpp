#include "platform/infer/tensorrt/engine.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "platform/cuda/device/device.hpp"
#include "platform/infer/tensorrt/library.hpp"
#include "platform/io/file.hpp"
#include "runtime/support/words.hpp"

namespace pipeline_runtime::infer::trt {
namespace {

/// TensorRT works in whichever context is current, also as it frees an object. So this pushes ours for that.
template <class Object>
std::shared_ptr<Object> freed_on(const cuda::Device& device, std::unique_ptr<Object> object) {
  return {object.release(), [&device](Object* freed) {
            try {
              const cuda::Device::Use use(device);
              delete freed;
            } catch (const Error&) {  // NOLINT(bugprone-empty-catch): without the context, nothing can be freed
            }
          }};
}

std::optional<Type> type_of(nvinfer1::DataType type) {
  using enum nvinfer1::DataType;
  switch (type) {
    case kFLOAT: return Type::f32;
    case kHALF: return Type::f16;
    case kINT8: return Type::i8;
    case kINT32: return Type::i32;
    case kINT64: return Type::i64;
    case kBOOL:
    case kUINT8: return Type::u8;
    default: return std::nullopt;
  }
}

Shape shape_of(const nvinfer1::Dims& dims) { return {dims.d, dims.d + std::max(dims.nbDims, 0)}; }

class Engine final : public TensorRtEngine, public std::enable_shared_from_this<Engine> {
 public:
  Engine(std::string_view bytes, std::string path, const std::vector<Port>& declared_outputs) : path_(std::move(path)) {
    const cuda::Device::Use use(device_);
    runtime_ = freed_on(device_, new_runtime());
    const std::string action =
        fmt::format("load '{}', which may be cut off, or built for another GPU or for another TensorRT than {}", path_,
                    library_version());
    engine_ = freed_on(device_, own(runtime_->deserializeCudaEngine(bytes.data(), bytes.size()), action));
    for (std::int32_t i = 0; i < engine_->getNbIOTensors(); ++i) {
      const char* name = engine_->getIOTensorName(i);
      (engine_->getTensorIOMode(name) == nvinfer1::TensorIOMode::kINPUT ? inputs_ : outputs_).push_back(port_of(name));
    }
    if (inputs_.empty() || outputs_.empty()) io::fail_on(path_, "has no input, or no output");
    std::ranges::stable_sort(outputs_, {}, [&](const Port& output) {
      return std::ranges::find(declared_outputs, output.name, &Port::name) - declared_outputs.begin();
    });
  }

  [[nodiscard]] std::vector<Port> inputs() const override { return inputs_; }

  [[nodiscard]] std::unique_ptr<Session> session_for(const std::vector<Port>& fixed_inputs) const override {
    return std::make_unique<Shaped>(shared_from_this(), fixed_inputs);
  }

 private:
  class Shaped final : public Session {
   public:
    Shaped(std::shared_ptr<const Engine> engine, std::vector<Port> inputs)
        : engine_(std::move(engine)), inputs_(std::move(inputs)), outputs_(engine_->outputs_) {
      const cuda::Device::Use use(engine_->device_);
      const auto context = engine_->new_context(inputs_);
      for (Port& output : outputs_) {
        const nvinfer1::Dims dims = context->getTensorShape(output.name.c_str());
        if (dims.nbDims < 0) fail_to(fmt::format("find the shapes that '{}' gives for these inputs", engine_->path_));
        output.shape = shape_of(dims);
      }
    }

    [[nodiscard]] const std::vector<Port>& outputs() const override { return outputs_; }

    [[nodiscard]] StepBody new_body() const override {
      return [this, context = engine_->new_context(inputs_), is_bound = false](const StepCall& call) mutable {
        is_bound = is_bound || (bind(*context, inputs_, call.inputs) && bind(*context, outputs_, call.outputs));
        if (!is_bound || !context->enqueueV3(call.stream)) fail_to(fmt::format("run '{}'", engine_->path_));
      };
    }

   private:
    static bool bind(nvinfer1::IExecutionContext& context, const std::vector<Port>& ports,
                     const std::vector<View>& views) {
      return std::ranges::equal(ports, views, [&](const Port& port, const View& view) {
        return context.setTensorAddress(port.name.c_str(), view.data);
      });
    }

    std::shared_ptr<const Engine> engine_;
    std::vector<Port> inputs_;
    std::vector<Port> outputs_;
  };

  [[nodiscard]] Port port_of(const char* name) const {
    const nvinfer1::DataType stored = engine_->getTensorDataType(name);
    const std::optional<Type> type = type_of(stored);
    const auto refuse = [&](std::string_view what) {
      io::fail_on(path_, fmt::format("has the input or output {}, which {}", quote(name), what));
    };
    if (!type) refuse("is not of f32, f16, bool or an integer type; build it with one of those");
    if (engine_->getTensorFormat(name, 0) != nvinfer1::TensorFormat::kLINEAR)
      refuse("is not in the linear format; build it without --inputIOFormats and --outputIOFormats");
    if (engine_->getTensorLocation(name) != nvinfer1::TensorLocation::kDEVICE)
      refuse("is a shape that TensorRT keeps on the host; export the model with that as a constant");
    return {name, type.value(), stored == nvinfer1::DataType::kBOOL, shape_of(engine_->getTensorShape(name))};
  }

  /// It has the memory for the network's inner tensors, so no frame allocates.
  [[nodiscard]] std::shared_ptr<nvinfer1::IExecutionContext> new_context(const std::vector<Port>& fixed_inputs) const {
    const cuda::Device::Use use(device_);
    auto context = freed_on(device_, own(engine_->createExecutionContext(), fmt::format("make room for '{}'", path_)));
    for (const Port& input : fixed_inputs) {
      const auto built = std::ranges::find(inputs_, input.name, &Port::name);
      if (built == inputs_.end() || built->type != input.type ||
          !context->setInputShape(input.name.c_str(), dims_of(input))) {
        fail_to(fmt::format("give {} to the input {} of '{}'", input.describe(), quote(input.name), path_));
      }
    }
    return context;
  }

  std::string path_;
  cuda::Device device_;
  std::shared_ptr<nvinfer1::IRuntime> runtime_;  ///< It must outlive the engine.
  std::shared_ptr<nvinfer1::ICudaEngine> engine_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
};

}  // namespace

std::shared_ptr<const TensorRtEngine> deserialise(std::string_view bytes, const std::string& path,
                                                  const std::vector<Port>& declared_outputs) {
  return std::make_shared<Engine>(bytes, path, declared_outputs);
}

}  // namespace pipeline_runtime::infer::trt
