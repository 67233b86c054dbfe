// The engine gets tensors of its own, which formulas fill and read. They fuse with the stages around, and so a network
// always sees the same dense, aligned memory, wherever a frame's inputs and outputs lie.
#include <fmt/core.h>

#include <algorithm>

#include "runtime/program/program.hpp"
#include "stages/network/ports.hpp"

namespace pipeline_runtime::stages {
namespace {

const Words kEngineWords = {"auto", "tensorrt", "onnxruntime"};
const Words kPrecisionWords = {"fp16", "fp32"};

/// How a port lies in memory. No kernel moves i64, so that is a low and a high i32.
Spec memory_of(const Port& port, const Shape& shape) {
  const std::int64_t count = element_count(shape);
  if (port.type == Type::i64) return {Type::i32, {2 * count}};
  const Layout layout(port.type, shape);
  return {port.type, layout.pitch == layout.row_bytes ? shape : Shape{count}};
}

Tensor to_engine(Stage& stage, const Tensor& tensor, const Port& port) {
  const Spec memory = memory_of(port, tensor.shape);
  if (port.type == Type::i64) {
    return stage.define(memory, [&](const Index& at) {
      const Value integer = tensor.in_order_as({element_count(tensor.shape)})({at[0] / 2});
      return select(equal(at[0] % 2, 0), integer, select(integer < 0, -1, 0));
    });
  }
  return stage.define(memory, [&](const Index& at) {
    const Value element = tensor.in_order_as(memory.shape)(at);
    return port.is_boolean ? select(element > 0, 1, 0) : element;
  });
}

Tensor from_engine(Stage& stage, const Tensor& written, const Port& port, const Spec& result) {
  if (port.type != Type::i64) return stage.result(result, written.in_order_as(result.shape));
  return stage.result(result, [&](const Index& at) {
    Value flat = 0;
    for (int axis = 0; axis < result.rank(); ++axis) flat = flat * result.shape[axis] + at[axis];
    const Value low = written({2 * flat});
    const Value high = written({2 * flat + 1});
    return select(equal(high, select(low < 0, -1, 0)), low, select(high < 0, INT32_MIN, INT32_MAX));
  });
}

/// An output that ends in the height and width of a planar input lies on that input's pixels, as a segmenter's does.
Spec result_of(const Stage& stage, const Port& output, const std::shared_ptr<const Spec>& seen) {
  Spec result{.type = output.type == Type::i64 ? Type::i32 : output.type, .shape = tensor_shape_of(stage, output)};
  result.seen = seen;
  const bool has_same_pixels = seen->planar && result.rank() >= 3 &&
                               std::equal(result.shape.end() - 2, result.shape.end(), seen->shape.end() - 2);
  if (!has_same_pixels) return result;
  const std::int64_t images = seen->stacked ? seen->shape[0] : 1;
  result.stacked = result.rank() == 4 || result.shape[0] == images;
  result.planar = result.rank() == 4 || !result.stacked;
  if ((result.stacked ? result.shape[0] : 1) == images) result.geometry = seen->geometry;
  return result;
}

void require_distinct_names(const Stage& stage, const std::vector<Port>& outputs) {
  std::map<std::string, std::string_view> names;
  for (const Port& output : outputs) {
    const auto [first, is_new] = names.emplace(written_name(output), output.name);
    if (is_new) continue;
    stage.fail(fmt::format("the model's outputs {} and {} would both be {}.{}; rename one", quote(first->second),
                           quote(output.name), stage.name(), first->first));
  }
}

ExternalCall call_of(const Stage& stage, const Network& network) {
  ExternalCall call{
      std::make_shared<StepStage>(
          StepStage{.op = "infer", .cpu = network.cpu.make_body, .cuda = network.cuda.make_body, .capturable = true}),
      {stage.name()}};
  call.why_no_cpu = network.cpu.why_none;
  if (stage["engine"].text() == "auto") call.why_no_cuda = network.cuda.why_none;
  call.has_reference = !network.cuda.make_body;
  return call;
}

Results infer(Stage& stage) {
  const Place& place = stage["model"].place;
  const ModelChoice choice{stage.path("model"), static_cast<ModelChoice::Engine>(stage["engine"].choice(kEngineWords)),
                           static_cast<ModelChoice::Precision>(stage["precision"].choice(kPrecisionWords))};
  const std::shared_ptr<Model> model = pointing_at(place, [&] { return stage.open_model(choice); });
  const std::vector<Tensor> tensors = tensors_for(stage, model->inputs());
  std::vector<Port> inputs;
  for (const Port& input : model->inputs()) inputs.push_back(fixed_by(stage, input, tensors[inputs.size()]));
  const Network network = pointing_at(place, [&] { return model->fix(inputs); });
  require_distinct_names(stage, network.outputs);

  ExternalCall call = call_of(stage, network);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Tensor read = to_engine(stage, tensors[i], inputs[i]);
    call.reads.push_back(read.id);
    call.setup.inputs.push_back(read.info(inputs[i].name));
  }
  std::vector<Tensor> written;
  for (const Port& output : network.outputs) {
    written.push_back(stage.add_tensor(memory_of(output, tensor_shape_of(stage, output))));
    call.writes.push_back(written.back().id);
    call.results.push_back(written.back().info(output.name));
  }
  stage.add_call(std::move(call));

  const auto image = std::ranges::find_if(tensors, [](const Tensor& tensor) { return tensor.planar; });
  const auto seen = std::make_shared<const Spec>(image != tensors.end() ? *image : tensors[0]);
  const auto result = [&](std::size_t i, std::string name) {
    Tensor tensor = from_engine(stage, written[i], network.outputs[i], result_of(stage, network.outputs[i], seen));
    tensor.name = std::move(name);
    return tensor;
  };
  std::vector<Tensor> results = {result(0, "")};
  for (std::size_t i = 0; i < written.size(); ++i) results.push_back(result(i, written_name(network.outputs[i])));
  return Results(std::move(results));
}

}  // namespace

void declare_infer(Registry& registry) {
  registry.push_back(
      {.op = "infer",
       .help = "Runs a neural network. Its inputs go by position, or by name as `in: {images: planar}`. Its first "
               "output is NAME, and each is NAME.OUTPUT.",
       .example = "in: planes, model: model.onnx",
       .max_inputs = kMaxStageInputs,
       .names_inputs = true,
       .yields_to_custom = true,
       .parameters = {parameter::texts("model", "an .onnx file, or TensorRT's .engine or .plan"),
                      parameter::word("engine", kEngineWords,
                                      "auto is TensorRT on the GPU where it can run, and else ONNX Runtime on the CPU")
                          .otherwise("auto"),
                      parameter::word("precision", kPrecisionWords, "what TensorRT 10 may compute an .onnx model in")
                          .otherwise("fp16")},
       .lower = infer});
}

}  // namespace pipeline_runtime::stages
