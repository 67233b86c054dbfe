#include "platform/infer/onnx_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "platform/infer/protobuf.hpp"
#include "platform/io/file.hpp"
#include "runtime/support/words.hpp"

namespace pipeline_runtime::infer {
namespace {

struct OnnxType {
  int number;
  Type type;
  bool is_boolean = false;
};
constexpr std::array<OnnxType, 10> kOnnxTypes = {{{1, Type::f32},
                                                  {2, Type::u8},
                                                  {3, Type::i8},
                                                  {4, Type::u16},
                                                  {5, Type::i16},
                                                  {6, Type::i32},
                                                  {7, Type::i64},
                                                  {9, Type::u8, true},
                                                  {10, Type::f16},
                                                  {12, Type::u32}}};

// The numbers of fields in onnx.proto.
constexpr int kModelGraph = 7, kModelOpset = 8;
constexpr int kGraphInitializer = 5, kGraphInput = 11, kGraphOutput = 12;
constexpr int kValueName = 1, kValueType = 2, kTypeTensor = 1, kTensorTypeElement = 1, kTensorTypeShape = 2;
constexpr int kShapeAxis = 1, kAxisSize = 1;
constexpr int kTensorName = 8, kTensorExternalData = 13, kEntryKey = 1, kEntryValue = 2;

/// Every way from a model down to a tensor.
enum class Part : std::uint8_t { model, function, graph, node, attribute, sparse_tensor, tensor };
struct Nesting {
  Part outer;
  int field;
  Part inner;
};
constexpr std::array<Nesting, 13> kNestings = {{{Part::model, kModelGraph, Part::graph},
                                                {Part::model, 25, Part::function},
                                                {Part::function, 7, Part::node},
                                                {Part::graph, 1, Part::node},
                                                {Part::graph, kGraphInitializer, Part::tensor},
                                                {Part::graph, 15, Part::sparse_tensor},
                                                {Part::node, 5, Part::attribute},
                                                {Part::attribute, 5, Part::tensor},
                                                {Part::attribute, 6, Part::graph},
                                                {Part::attribute, 10, Part::tensor},
                                                {Part::attribute, 22, Part::sparse_tensor},
                                                {Part::sparse_tensor, 1, Part::tensor},
                                                {Part::sparse_tensor, 2, Part::tensor}}};
constexpr int kMostNesting = 100;

void find_weight_files(const Message& message, Part part, int depth, std::set<std::string>& locations) {
  if (depth > kMostNesting) throw Message::Malformed();
  for (const Nesting& nesting : kNestings) {
    if (nesting.outer != part) continue;
    for (const Message& inner : message.all(nesting.field))
      find_weight_files(inner, nesting.inner, depth + 1, locations);
  }
  if (part != Part::tensor) return;
  for (const Message& entry : message.all(kTensorExternalData)) {
    if (entry.text(kEntryKey) == "location") locations.emplace(entry.text(kEntryValue));
  }
}

std::set<std::string> weight_files_of(const Message& model, const std::string& path) {
  std::set<std::string> locations;
  find_weight_files(model, Part::model, 0, locations);
  std::set<std::string> files;
  for (const std::filesystem::path location : locations) {
    if (location.is_absolute() || std::ranges::count(location, "..") > 0)
      io::fail_on(path, fmt::format("has weights in {}, outside its own folder", quote(location.string())));
    files.insert(std::filesystem::path(path).parent_path() / location);
  }
  return files;
}

Port read_port(const Message& value, std::string_view role, const std::string& path) {
  const Message tensor = value.message(kValueType).message(kTypeTensor);
  const auto* known = std::ranges::find(kOnnxTypes, tensor.number(kTensorTypeElement), &OnnxType::number);
  const std::string name(value.text(kValueName));
  if (known == kOnnxTypes.end()) {
    io::fail_on(path, fmt::format("has the {} {}, which is no tensor of f32, f16, bool, i64 or a smaller integer; "
                                  "export it with one of those",
                                  role, quote(name)));
  }
  Port port{name, known->type, known->is_boolean, {}, tensor.has(kTensorTypeShape)};
  for (const Message& axis : tensor.message(kTensorTypeShape).all(kShapeAxis))
    port.shape.push_back(axis.number(kAxisSize) > 0 ? axis.number(kAxisSize) : kDynamicAxis);
  return port;
}

OnnxOutline outline_of(const Message& model, const std::string& path) {
  // The opsets follow the graph, so a file that ends between two fields lacks them.
  if (!model.has(kModelGraph) || !model.has(kModelOpset)) throw Message::Malformed();
  const Message graph = model.message(kModelGraph);
  std::set<std::string_view> weights;
  for (const Message& tensor : graph.all(kGraphInitializer)) weights.insert(tensor.text(kTensorName));

  OnnxOutline outline{.weight_files = weight_files_of(model, path)};
  for (const Message& input : graph.all(kGraphInput)) {
    // Older exporters list the weights among the inputs.
    if (!weights.contains(input.text(kValueName))) outline.inputs.push_back(read_port(input, "input", path));
  }
  for (const Message& output : graph.all(kGraphOutput)) {
    const std::string& name = outline.outputs.emplace_back(read_port(output, "output", path)).name;
    if (std::ranges::count(outline.inputs, name, &Port::name) > 0)
      io::fail_on(path, fmt::format("has {} as both an input and an output; put an Identity between", quote(name)));
  }
  if (outline.inputs.empty() || outline.outputs.empty()) io::fail_on(path, "has no input, or no output");
  return outline;
}

}  // namespace

OnnxOutline read_onnx_outline(std::string_view bytes, const std::string& path) {
  if (bytes.starts_with("version https://git-lfs")) io::fail_on(path, "is only a pointer to a model; run git lfs pull");
  try {
    return outline_of(Message(bytes), path);
  } catch (const Message::Malformed&) {
    io::fail_on(path, "is cut off, or is no ONNX model");
  }
}

int onnx_type_of(const Port& port) {
  const auto is_it = [&](const OnnxType& known) {
    return known.type == port.type && known.is_boolean == port.is_boolean;
  };
  return std::ranges::find_if(kOnnxTypes, is_it)->number;
}

}  // namespace pipeline_runtime::infer
