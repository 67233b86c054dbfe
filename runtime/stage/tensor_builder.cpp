#include "runtime/stage/tensor_builder.hpp"

#include <fmt/core.h>

#include <utility>

#include "runtime/program/program.hpp"

namespace pipeline_runtime {

const std::string& TensorBuilder::name() const { return to_.program.stages[to_.stage].name; }

const std::string& TensorBuilder::origin_of(const Tensor& tensor) const {
  return to_.program.tensors[tensor.id].source;
}

void TensorBuilder::take_origin(const Tensor& result, const Tensor& input) {
  to_.program.tensors[result.id].source = origin_of(input);
}

Tensor TensorBuilder::add_tensor(const Spec& spec) {
  if (const std::string problem = shape_problem(spec.shape); !problem.empty()) keys_.fail(problem);
  std::vector<TensorEntry>& tensors = to_.program.tensors;
  tensors.push_back({fmt::format("{}#{}", name(), tensors.size()), spec});
  return {spec, std::ssize(tensors) - 1, name()};
}

Tensor TensorBuilder::count_of(const Tensor& list) const {
  return {{Type::i32, {1}}, to_.program.tensors[list.id].count.value(), list.name + ".count"};
}

Tensor TensorBuilder::as_list(Tensor rows, const Tensor& count, ListSpec list) {
  for (const std::string_view key : {"type", "format"}) {
    if (keys_.has(key)) keys_[key].fail("does not apply to a list, which is f32; remove it");
  }
  TensorEntry& entry = to_.program.tensors[rows.id];
  entry.list = rows.list = std::make_shared<const ListSpec>(std::move(list));
  entry.count = count.id;
  entry.is_internal = to_.program.tensors[count.id].is_internal = false;
  return rows;
}

void TensorBuilder::add_primitive(Primitive primitive) {
  // Only a live value can be an argument.
  for (const Primitive::Number& number : std::exchange(primitive.numbers, {})) {
    if (number.value->op == Op::parameter) {
      primitive.numbers.push_back(number);
      continue;
    }
    const Spec one{number.value->real ? Type::f32 : Type::i32, {1}};
    primitive.operands.push_back({number.name, define(one, [&](const Index&) { return number.value; }).id});
  }
  for (const Primitive::Operand& operand : primitive.operands) to_.program.tensors[operand.tensor].is_dense = true;
  to_.program.kernels.push_back({std::move(primitive), {to_.stage}});
}

std::size_t TensorBuilder::count_values() const { return to_.program.tensors.size() + to_.program.parameters.size(); }

void TensorBuilder::add_call(ExternalCall call) {
  Program& program = to_.program;
  for (const auto& tensors : {call.reads, call.writes}) {
    for (const TensorId tensor : tensors) program.tensors[tensor].is_dense = true;
  }
  program.kernels.push_back({std::move(call), {to_.stage}});
}

void TensorBuilder::add_formula(Formula formula, std::size_t values_before) {
  // A change to a live parameter is followed without calling any definition.
  if (count_values() != values_before) throw std::logic_error("a definition adds a tensor or a live value");
  to_.program.kernels.push_back({std::move(formula), {to_.stage}, to_.island});
}

void TensorBuilder::store(TensorId id, const Spec& spec, const Definition& definition) {
  if (!to_.needs_formulas) return;
  const std::size_t values = count_values();
  const Axes axes(spec.shape);
  const Position position = position_in(axes.domain());
  Store store{id};
  for (int channel = 0; channel < axes.channels(); ++channel) {
    store.channels.push_back(cast(definition(axes.index(position, channel)), spec.type));
  }
  add_formula({axes.domain(), {std::move(store)}}, values);
}

Tensor TensorBuilder::table(Type type, const Shape& shape, const std::vector<double>& values) {
  Tensor tensor = add_tensor({type, shape});
  to_.program.tensors.back().role = Role::constant;
  to_.program.tensors.back().contents.emplace(type, shape, values);
  return tensor;
}

Tensor TensorBuilder::live_table(Type type, const Shape& shape, const std::vector<double>& values) {
  Tensor tensor = table(type, shape, values);
  to_.program.tensors.back().is_live = true;
  return tensor;
}

Tensor TensorBuilder::define(const Spec& spec, const Definition& definition) {
  Tensor tensor = add_tensor(spec);
  to_.program.tensors.back().is_internal = true;
  store(tensor.id, spec, definition);
  return tensor;
}

Tensor TensorBuilder::result(const Spec& natural, const Definition& definition) {
  Tensor tensor = add_tensor(result_spec(natural));
  store(tensor.id, tensor, definition);
  return tensor;
}

Tensor TensorBuilder::accumulate(const Spec& spec, Combine combine, const Shape& over,
                                 const std::function<Contribution(const Index&)>& contribution) {
  if (const std::string problem = shape_problem(over); !problem.empty()) keys_.fail(problem);
  Tensor tensor = add_tensor(spec);
  if (!to_.needs_formulas) return tensor;
  const std::size_t values = count_values();
  const Layout layout(spec.type, spec.shape);
  const Axes axes(over);
  const Position position = position_in(axes.domain());
  Formula formula{axes.domain()};
  for (int channel = 0; channel < axes.channels(); ++channel) {
    const Contribution part = contribution(axes.index(position, channel));
    const Address address = address_of(spec.shape, part.slot);
    const Value slot =
        address.row * (layout.pitch / size_of(spec.type)) + address.column * layout.channels + address.channel;
    formula.scatters.push_back({tensor.id, combine, slot, cast(part.value, spec.type), part.condition});
  }
  add_formula(std::move(formula), values);
  return tensor;
}

Tensor TensorBuilder::state(const Spec& spec, double initial) {
  Tensor state = add_tensor(spec);
  const TensorId next = add_tensor(spec).id;
  std::vector<TensorEntry>& tensors = to_.program.tensors;
  tensors[state.id].role = Role::state;
  tensors[state.id].contents = Array(spec.type, {1}, std::vector{initial});
  tensors[state.id].next = next;
  tensors[next].role = Role::next_state;
  tensors[next].previous = state.id;
  return state;
}

void TensorBuilder::keep(const Tensor& state, const Definition& definition) {
  store(to_.program.tensors[state.id].next.value(), state, definition);
}

Spec TensorBuilder::result_spec(const Spec& natural) const {
  Spec spec = natural.with_type(keys_.result_type(natural.type));
  if (spec.format != nullptr && !spec.can_hold(*spec.format)) spec.format = nullptr;
  if (!keys_.has("format")) return spec;
  const Setting& relabel = keys_["format"];
  spec.classes = false;
  spec.format = lowercase(relabel.text()) == "none" ? nullptr : &relabel.format();
  if (spec.format != nullptr && !spec.can_hold(*spec.format)) {
    relabel.fail(
        fmt::format("is {} with {} channel(s), and the result is {}; 'format' only relabels: 'type' and the "
                    "'color' op convert",
                    name_of(spec.format->type), spec.format->channels, describe(spec.type, spec.shape)));
  }
  spec.colored = spec.colored || spec.is(Format::Family::color);
  return spec;
}

Tensor TensorBuilder::result(const Tensor& accumulator) {
  return keys_.has("type") || keys_.has("format") ? result(accumulator, accumulator) : accumulator;
}

}  // namespace pipeline_runtime
