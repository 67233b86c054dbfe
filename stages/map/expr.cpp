#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "stages/map/elementwise.hpp"
#include "stages/map/expr_parser.hpp"
#include "stages/stencil/window.hpp"

namespace pipeline_runtime::stages {
namespace {

constexpr std::size_t kMaxFormulas = 64;

/// Gives a formula's names their meaning. The plane is the first input's shape less its channels.
class Scope {
 public:
  explicit Scope(Stage& stage) : stage_(stage), plane_(stage.input().with_channels(1).shape) {
    for (const Tensor& input : stage.inputs()) declare_name(input.name, stage[stage.has("in") ? "in" : "op"], names_);
    params_ = declare_params(stage, names_);
    if (plane_.size() > 1) return;
    for (const Setting& formula : stage["formula"].one_or_more()) survey(formula);
  }

  /// As many as the inputs that it reads whole have; one, if it only picks channels.
  std::int64_t channels_of(const Setting& formula) {
    std::int64_t channels = 1;
    bool picks = false;
    const auto note = [&](const Reference& used) {
      const Tensor* input = used.name == "c" ? &stage_.input() : find_input(used.name);
      picks = picks || used.channel;
      if (input != nullptr && !used.channel)
        channels = std::max(channels, is_on_plane(*input) ? input->channels() : stage_.input().channels());
      return coordinate(0, {0, 1});
    };
    parse_formula(formula, {names_, note});
    return picks ? channels : std::max(channels, stage_.input().channels());
  }

  /// Whether the formulas read the first input only as `sums[1]` does, and so give one number each.
  [[nodiscard]] bool picks_only_elements() const { return picks_past_first_ && !follows_position_; }

  Value evaluate(const Setting& formula, const Spec& result, const Index& at) {
    return parse_formula(formula, {names_, [&](const Reference& used) { return resolve(used, formula, result, at); }});
  }

 private:
  [[nodiscard]] const Tensor* find_input(const std::string& name) const {
    const auto found = std::ranges::find(stage_.inputs(), name, &Tensor::name);
    return found == stage_.inputs().end() ? nullptr : &*found;
  }

  [[nodiscard]] bool is_on_plane(const Tensor& input) const { return input.with_channels(1).shape == plane_; }

  /// In one dimension, `a[1]` can only be an element. `a[0]` alone is also the only channel of each.
  [[nodiscard]] bool picks_element(const Tensor& input, const Reference& used) const {
    return input.rank() == 1 && used.channel && !used.offset && (picks_past_first_ || !is_on_plane(input));
  }

  void survey(const Setting& formula) {
    const auto note = [&](const Reference& used) {
      const Tensor* input = find_input(used.name);
      const bool picks = input != nullptr && input->rank() == 1 && used.channel && !used.offset;
      picks_past_first_ = picks_past_first_ || (picks && is_on_plane(*input) && *used.channel != 0);
      follows_position_ =
          follows_position_ || used.name == "x" || (input != nullptr && !picks && element_count(input->shape) > 1);
      return coordinate(0, {0, 1});
    };
    parse_formula(formula, {names_, note});
  }

  Value resolve(const Reference& used, const Setting& formula, const Spec& result, const Index& at) {
    const bool has_channels = result.shape.size() > plane_.size();
    const int channel_axis = result.planar ? result.rank() - 3 : result.rank() - 1;
    Index place = at;
    if (has_channels) place.erase(place.begin() + channel_axis);
    Value channel = has_channels ? at[channel_axis] : 0;
    const Tensor* input = find_input(used.name);
    if (input != nullptr && picks_element(*input, used)) {
      if (*used.channel >= 0 && *used.channel < input->shape[0]) return (*input)({*used.channel});
      formula.fail(fmt::format("reads an element that {0} lacks; pick one from {1}[0] to {1}[{2}]", quote(used.name),
                               used.name, input->shape[0] - 1));
    }
    if (input != nullptr && is_on_plane(*input))
      return read(*input, used, formula, place, channel, has_channels ? result.shape[channel_axis] : 1);
    if (used.offset || used.channel) {
      formula.fail(
          fmt::format("reads a neighbour or a channel of {}, which has none such; use it alone", quote(used.name)));
    }
    if (input != nullptr) return broadcast(stage_, *input, result)(at);
    const bool has_rows = plane_.size() > 1;
    if (used.name == "x") return place.back();
    if (used.name == "y") return has_rows ? place[place.size() - 2] : 0;
    if (used.name == "c") return channel;
    if (used.name == "width") return plane_.back();
    if (used.name == "height") return has_rows ? plane_[plane_.size() - 2] : 1;
    return params_.at(used.name);
  }

  Value read(const Tensor& input, const Reference& used, const Setting& formula, Index place, const Value& channel,
             std::int64_t channels) {
    const std::int64_t held = input.channels();
    if (used.channel ? *used.channel < 0 || *used.channel >= held : held != 1 && held != channels) {
      formula.fail(fmt::format("reads a channel that {} lacks; pick one from {}[0] to {}[{}]", quote(used.name),
                               used.name, used.name, held - 1));
    }
    if (input.channel_axis() >= 0)
      place.insert(place.begin() + input.channel_axis(), used.channel ? *used.channel : held == 1 ? 0 : channel);
    const auto [dx, dy] = used.offset.value_or(std::array{0, 0});
    if (dy != 0 && input.rank() == 1)
      formula.fail(fmt::format("reads above or below {}, which has one dimension", quote(used.name)));
    return Window(input, border_of(stage_)).at(place, dx, dy);
  }

  Stage& stage_;
  Shape plane_;
  Words names_ = {"x", "y", "c", "width", "height"};
  std::map<std::string, Value> params_;
  bool picks_past_first_ = false;
  bool follows_position_ = false;
};

Tensor expr(Stage& stage) {
  const Tensor& first = stage.input();
  const std::vector<Setting> formulas = stage["formula"].one_or_more();
  if (formulas.size() > kMaxFormulas) stage["formula"].fail(fmt::format("has over {} entries", kMaxFormulas));
  Scope scope(stage);
  const bool is_list = stage["formula"].kind == Setting::Kind::list;
  const std::int64_t channels = is_list ? std::ssize(formulas) : scope.channels_of(formulas[0]);
  Spec result = recomputed_input(stage, Type::f32);
  if (channels != first.channels()) result = result.with_channels(channels);
  if (scope.picks_only_elements()) result = {Type::f32, {channels}};
  return stage.result(result, [&](const Index& at) {
    std::vector<Value> values;
    values.reserve(formulas.size());
    for (const Setting& formula : formulas) values.push_back(scope.evaluate(formula, result, at));
    return pick(at[result.planar ? result.rank() - 3 : result.rank() - 1], values);
  });
}

}  // namespace

void declare_expr(Registry& registry) {
  registry.push_back(
      {.op = "expr",
       .help = "A formula over the inputs, their neighbours and the position, as f32.",
       .example = "in: gray, formula: 'gain * (gray(1, 0) - gray(-1, 0))', params: {gain: 0.5}",
       .max_inputs = kMaxStageInputs,
       .names_inputs = true,
       .parameters = {parameter::texts("formula", "one for all channels, or a list with one for each output channel"),
                      parameter::named_numbers("params", "numbers that the formula names").optional().or_nan().live(),
                      border_parameter()},
       .lower = expr});
}

}  // namespace pipeline_runtime::stages
