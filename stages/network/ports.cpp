#include "stages/network/ports.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace pipeline_runtime::stages {
namespace {

std::string list_ports(const std::vector<Port>& ports) {
  std::vector<std::string> items;
  items.reserve(ports.size());
  for (const Port& port : ports) items.push_back(quote(port.name) + " " + port.describe());
  return fmt::format("{}", fmt::join(items, ", "));
}

/// The shape with any leading axes of 1 that the port has more, if it then fits.
std::optional<Shape> fitted(Shape shape, const Port& port) {
  if (!port.has_shape) return shape;
  if (port.shape.empty() && shape == Shape{1}) return Shape();
  if (shape.size() < port.shape.size()) shape.insert(shape.begin(), port.shape.size() - shape.size(), 1);
  const auto agrees = [](std::int64_t side, std::int64_t wanted) { return wanted == kDynamicAxis || side == wanted; };
  return std::ranges::equal(shape, port.shape, agrees) ? std::optional(shape) : std::nullopt;
}

std::string fix_for_shape(const Tensor& tensor, const Port& port) {
  const std::string_view resize = "resize or reshape it";
  const bool is_gray = tensor.is(Format::Family::gray) || (tensor.planar && tensor.rank() == 3 && tensor.shape[0] == 1);
  if (is_gray && port.shape.size() >= 3 && (port.shape.back() == 3 || *(port.shape.end() - 3) == 3))
    return "start with {op: color, to: rgb8}, since the model takes three channels";
  if (tensor.rank() < 3 || port.shape.size() < 3) return std::string(resize);
  Shape other_layout = tensor.shape;
  std::rotate(other_layout.end() - 3, other_layout.end() - (tensor.planar ? 2 : 1), other_layout.end());
  const std::string_view relayout = tensor.planar ? "leave out 'planar'" : "put 'planar' before it";
  if (fitted(other_layout, port)) return std::string(relayout);
  const std::size_t channels = tensor.planar ? 1 : 3;  // From the end.
  const bool needs_both = *(other_layout.end() - channels) == *(port.shape.end() - channels);
  return needs_both ? fmt::format("resize it, and {}", relayout) : std::string(resize);
}

}  // namespace

std::string written_name(const Port& port) {
  std::string name;
  for (const char c : port.name) {
    const bool continues_character = (static_cast<unsigned char>(c) & 0xC0U) == 0x80U;
    if (!continues_character) name += is_digit(c) || is_identifier({&c, 1}) ? c : '_';
  }
  return name.empty() || is_digit(name[0]) ? "_" + name : name;
}

std::vector<Tensor> tensors_for(const Stage& stage, const std::vector<Port>& inputs) {
  const std::vector<Tensor>& given = stage.inputs();
  if (given.size() != inputs.size()) {
    stage.fail(fmt::format("the model takes {} input(s), not {}; list under 'in' what stands for {}", inputs.size(),
                           given.size(), list_ports(inputs)));
  }
  if (!stage.has("in") || stage["in"].kind != Setting::Kind::map) return given;
  std::vector<Tensor> ordered;
  for (const Port& port : inputs) {
    auto named = std::ranges::find(given, port.name, &Tensor::name);
    if (named == given.end()) named = std::ranges::find(given, written_name(port), &Tensor::name);
    if (named == given.end()) {
      throw Mistake(stage["in"].place,
                    fmt::format("'in' does not name {}; the model takes {}", quote(port.name), list_ports(inputs)));
    }
    ordered.push_back(*named);
    ordered.back().name = stage["in"].require(named->name).text();
  }
  return ordered;
}

Port fixed_by(const Stage& stage, const Port& input, const Tensor& tensor) {
  const Type wanted = input.type == Type::i64 ? Type::i32 : input.type;
  const std::optional<Shape> shape = fitted(tensor.shape, input);
  if (shape && tensor.type == wanted) return {input.name, input.type, input.is_boolean, *shape};
  std::vector<std::string> fixes;
  if (tensor.type != wanted) {
    // Most networks were trained on pixels from 0 to 1, and would find nothing in plain bytes.
    const bool wants_scaling = tensor.type == Type::u8 && is_float(wanted);
    fixes.push_back(fmt::format("{}give the stage before it 'type: {}'",
                                wants_scaling ? "scale it with 'normalize' as the model expects, or " : "",
                                name_of(wanted)));
  }
  if (!shape) fixes.push_back(fix_for_shape(tensor, input));
  stage.fail(fmt::format("the model's input {} is {}, and {} is {}; {}", quote(input.name), input.describe(),
                         quote(tensor.name), tensor.describe(), fmt::join(fixes, ", and ")));
}

Shape tensor_shape_of(const Stage& stage, const Port& output) {
  Shape shape = output.shape.empty() ? Shape{1} : output.shape;
  while (shape.size() > kMaxRank && shape[0] == 1) shape.erase(shape.begin());
  if (const std::string problem = shape_problem(shape); !problem.empty()) {
    stage.fail(fmt::format("the model's output {} cannot be a tensor: {}", quote(output.name), problem));
  }
  return shape;
}

}  // namespace pipeline_runtime::stages
