#include "runtime/stage/stage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/config/pipeline_file.hpp"
#include "runtime/environment.hpp"
#include "runtime/plan/program.hpp"

namespace pipeline_runtime {
namespace {

constexpr std::int64_t kMaxArrayLength = 1 << 24;

}  // namespace

Value Tensor::operator()(const Index& at) const { return load_from(id, *this, at); }

Results::Results(Tensor only) : tensors{std::move(only)} { tensors[0].name.clear(); }

Definition Tensor::in_order_as(const Shape& other) const {
  return [this, other](const Index& at) {
    // Axes that both shapes end with need no arithmetic, so their loads stay vectors.
    Index source(rank());
    auto axis = std::ssize(source) - 1;
    auto last = std::ssize(other) - 1;
    for (; axis > 0 && last > 0 && shape[axis] == other[last]; --axis, --last) source[axis] = at[last];
    Value flat = 0;
    for (std::int64_t i = 0; i <= last; ++i) flat = flat * other[i] + at[i];
    for (; axis >= 0; flat = flat / shape[axis--]) source[axis] = flat % shape[axis];
    return (*this)(source);
  };
}

Value Tensor::is_valid(const Value& element) const {
  return is_depth() ? element > 0 && is_finite(element) : is_number(element);
}

Numbers read_array(const Setting& setting, const std::string& folder, const Environment& environment) {
  if (setting.kind == Setting::Kind::list) return setting.numbers();
  if (!lowercase(setting.text()).ends_with(".npy")) setting.fail("must be a list of numbers or a .npy file");
  const std::string path = resolve_path(setting, folder);
  const Array stored = pointing_at(setting.place, [&] { return environment.read_array(path); });
  if (stored.size() > kMaxArrayLength) setting.fail(fmt::format("has over {} numbers", kMaxArrayLength));
  Numbers numbers{stored.shape(), std::vector<double>(stored.size()), stored.type()};
  for (std::int64_t i = 0; i < stored.size(); ++i) numbers.values[i] = stored.get(i);
  return numbers;
}

Stage Stage::with(const Setting& other_keys, std::vector<Tensor> other_inputs) const {
  return {{context_.environment, context_.program, context_.folder, other_keys, context_.index, context_.island,
           context_.warnings, context_.sources, context_.needs_formulas},
          std::move(other_inputs)};
}

const std::string& Stage::name() const { return context_.program.stages[context_.index].name; }
const std::string& Stage::origin_of(const Tensor& tensor) const { return context_.program.tensors[tensor.id].source; }
void Stage::take_origin(const Tensor& result, const Tensor& input) {
  context_.program.tensors[result.id].source = origin_of(input);
}
std::int64_t Stage::integer(std::string_view key) const { return (*this)[key].integer(range_of(Type::i32)); }
Numbers Stage::array(std::string_view key) const {
  Numbers numbers = array_or_nan(key);
  for (const double number : numbers.values) {
    if (!std::isfinite(static_cast<float>(number)))
      (*this)[key].fail(fmt::format("holds {}; it must be finite", number));
  }
  return numbers;
}
Numbers Stage::array_or_nan(std::string_view key) const {
  return read_array((*this)[key], context_.folder, context_.environment);
}
std::string Stage::path(std::string_view key) const { return resolve_path((*this)[key], context_.folder); }

int Stage::axis(std::string_view key, int rank) const {
  return static_cast<int>(((*this)[key].integer({-rank, rank - 1}) + rank) % rank);
}

void Stage::fail(const std::string& cause) const { throw Mistake((*this)["op"].place, cause); }

void Stage::warn(const Setting& about, const std::string& doubt) {
  context_.warnings.push_back(fmt::format("{}: stage {}: {}", about.place.text(), quote(name()), doubt));
}

const Tensor& Stage::image() const {
  const Tensor& in = input();
  if (in.planar || in.stacked) {
    const std::string_view cause = in.stacked ? "stack" : "planar";
    fail(fmt::format("{} reads [H,W] or [H,W,C] images, and {} is {}; put it before '{}'", op(), quote(in.name),
                     in.stacked ? "a stack" : "planar", cause));
  }
  if (in.rank() != 2 && in.rank() != 3) {
    fail(
        fmt::format("{} reads [H,W] or [H,W,C] images, and {} is {}; reshape it", op(), quote(in.name), in.describe()));
  }
  return in;
}

const Camera& Stage::camera() const {
  const Tensor& in = image();
  if (in.geometry.empty() || !in.geometry[0].camera) {
    fail(fmt::format(
        "{} needs a camera, and {} has none; give the pipeline's input a 'calibration', and put no op such as "
        "remap or reshape between",
        op(), quote(in.name)));
  }
  return *in.geometry[0].camera;
}

void Stage::require_blendable() const {
  const auto refuse = [&](std::string_view what, std::string_view fix) {
    fail(fmt::format("{} mixes neighbours, and {} is {}; {}", op(), quote(input().name), what, fix));
  };
  if (input().is_depth()) {
    refuse("depth, with holes", "use decimate, fill_holes or temporal, or relabel it with 'format: none' first");
  }
  if (input().is(Format::Family::bayer)) refuse("a Bayer mosaic", "convert it with 'color' first");
}

Type Stage::common_type() const {
  for (const Tensor& other : inputs_) {
    if (other.type == input().type || has("type")) continue;
    fail(fmt::format("{} is {} and {} is {}; give the result's 'type'", quote(input().name), name_of(input().type),
                     quote(other.name), name_of(other.type)));
  }
  return result_type(input().type);
}

std::shared_ptr<Model> Stage::open_model(const ModelChoice& choice) const {
  return context_.environment.open_model(choice, context_.environment.log);
}

Tensor Stage::add_tensor(const Spec& spec) {
  if (const std::string problem = shape_problem(spec.shape); !problem.empty()) fail(problem);
  std::vector<TensorEntry>& tensors = context_.program.tensors;
  tensors.push_back({fmt::format("{}#{}", name(), tensors.size()), spec});
  return {spec, std::ssize(tensors) - 1, name()};
}

Tensor Stage::count_of(const Tensor& list) const {
  return {{Type::i32, {1}}, context_.program.tensors[list.id].count.value(), list.name + ".count"};
}

Tensor Stage::as_list(Tensor rows, const Tensor& count, ListSpec list) {
  for (const std::string_view key : {"type", "format"}) {
    if (has(key)) (*this)[key].fail("does not apply to a list, which is f32; remove it");
  }
  TensorEntry& entry = context_.program.tensors[rows.id];
  entry.list = rows.list = std::make_shared<const ListSpec>(std::move(list));
  entry.count = count.id;
  entry.is_internal = context_.program.tensors[count.id].is_internal = false;
  return rows;
}

void Stage::add_primitive(Primitive primitive) {
  // Only a live value can be an argument.
  for (const Primitive::Number& number : std::exchange(primitive.numbers, {})) {
    if (number.value->op == Op::parameter) {
      primitive.numbers.push_back(number);
      continue;
    }
    const Spec one{number.value->real ? Type::f32 : Type::i32, {1}};
    primitive.operands.push_back({number.name, define(one, [&](const Index&) { return number.value; }).id});
  }
  for (const Primitive::Operand& operand : primitive.operands) context_.program.tensors[operand.tensor].is_dense = true;
  context_.program.kernels.push_back({std::move(primitive), {context_.index}});
}

std::size_t Stage::count_values() const { return context_.program.tensors.size() + context_.program.parameters.size(); }

void Stage::add_call(ExternalCall call) {
  Program& program = context_.program;
  for (const auto& tensors : {call.reads, call.writes}) {
    for (const TensorId tensor : tensors) program.tensors[tensor].is_dense = true;
  }
  program.kernels.push_back({std::move(call), {context_.index}});
}

void Stage::add_formula(Formula formula, std::size_t values_before) {
  // A change to a live parameter is followed without calling any definition.
  if (count_values() != values_before) throw std::logic_error("a definition adds a tensor or a live value");
  context_.program.kernels.push_back({std::move(formula), {context_.index}, context_.island});
}

void Stage::store(TensorId id, const Spec& spec, const Definition& definition) {
  if (!context_.needs_formulas) return;
  const std::size_t values = count_values();
  const Axes axes(spec.shape);
  const Position position = position_in(axes.domain());
  Store store{id};
  for (int channel = 0; channel < axes.channels(); ++channel) {
    store.channels.push_back(cast(definition(axes.index(position, channel)), spec.type));
  }
  add_formula({axes.domain(), {std::move(store)}}, values);
}

Tensor Stage::table(Type type, const Shape& shape, const std::vector<double>& values) {
  Tensor tensor = add_tensor({type, shape});
  context_.program.tensors.back().role = Role::constant;
  context_.program.tensors.back().contents.emplace(type, shape, values);
  return tensor;
}

Tensor Stage::live_table(Type type, const Shape& shape, const std::vector<double>& values) {
  Tensor tensor = table(type, shape, values);
  context_.program.tensors.back().is_live = true;
  return tensor;
}

Tensor Stage::define(const Spec& spec, const Definition& definition) {
  Tensor tensor = add_tensor(spec);
  context_.program.tensors.back().is_internal = true;
  store(tensor.id, spec, definition);
  return tensor;
}

Tensor Stage::result(const Spec& natural, const Definition& definition) {
  Tensor tensor = add_tensor(result_spec(natural));
  store(tensor.id, tensor, definition);
  return tensor;
}

Tensor Stage::accumulate(const Spec& spec, Combine combine, const Shape& over,
                         const std::function<Contribution(const Index&)>& contribution) {
  if (const std::string problem = shape_problem(over); !problem.empty()) fail(problem);
  Tensor tensor = add_tensor(spec);
  if (!context_.needs_formulas) return tensor;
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

Tensor Stage::state(const Spec& spec, double initial) {
  Tensor tensor = add_tensor(spec);
  Array one(spec.type, {1}, std::vector{initial});
  context_.program.tensors.back().role = Role::state;
  context_.program.tensors.back().contents = std::move(one);
  add_tensor(spec);
  context_.program.tensors.back().role = Role::next_state;
  return tensor;
}

void Stage::keep(const Tensor& state, const Definition& definition) { store(state.id + 1, state, definition); }

Spec Stage::result_spec(const Spec& natural) const {
  Spec spec = natural.with_type(result_type(natural.type));
  if (spec.format != nullptr && !spec.can_hold(*spec.format)) spec.format = nullptr;
  if (!has("format")) return spec;
  const Setting& relabel = (*this)["format"];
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

Tensor Stage::result(const Tensor& accumulator) {
  return has("type") || has("format") ? result(accumulator, accumulator) : accumulator;
}

}  // namespace pipeline_runtime
