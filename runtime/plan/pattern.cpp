#include "runtime/plan/pattern.hpp"

#include <algorithm>
#include <cstdlib>

#include "runtime/plan/limits.hpp"

namespace pipeline_runtime {
namespace {

constexpr std::int64_t kWorkOfLoad = 2;
constexpr std::int64_t kWorkOfDivision = 12;
constexpr std::int64_t kWorkOfFunction = 24;
constexpr std::int64_t kWorkOfPower = 70;

/// The offset of an index that is `own` or `border(own + offset)`.
std::optional<int> match_offset(const Value& index, const Value& own, int limit, std::optional<Border>& border) {
  if (index == own) return 0;
  if (index->op != Op::border || index->border == Border::wrap || index->number != own->range.high + 1) {
    return std::nullopt;
  }
  const Offset sum = split_offset(index[0]);
  if (sum.base != own || std::abs(sum.offset) > limit || border.value_or(index->border) != index->border) {
    return std::nullopt;
  }
  border = index->border;
  return static_cast<int>(sum.offset);
}

}  // namespace

std::optional<Neighbour> match_neighbour(const Value& load, const Shape& loaded, const Domain& domain) {
  const Axes axes(loaded);
  if (axes.domain() != domain) return std::nullopt;
  const Position own = position_in(domain);
  const Position read = axes.position(load->operands);
  const Value channel = axes.channel(load->operands);
  std::optional<Border> border;
  const std::optional<int> dx = match_offset(read[0], own[0], limits::kHaloX, border);
  const std::optional<int> dy = match_offset(read[1], own[1], limits::kHaloY, border);
  if (!dx || !dy || read[2] != own[2] || read[3] != own[3] || !channel->is_constant()) return std::nullopt;
  return Neighbour{*dx, *dy, border.value_or(Border::zero), static_cast<std::size_t>(channel->number)};
}

bool follows_x(const Value& index) {
  if (index->op == Op::coordinate) return index->number == 0;
  if (index->op == Op::border) return follows_x(index[0]);
  if (index->op == Op::add) return (index[1]->varies & kVariesWithX) == 0 && follows_x(index[0]);
  const bool is_scaled = index->op == Op::multiply || index->op == Op::divide;
  return is_scaled && index[1]->is_constant() && std::abs(index[1]->number) <= 4 && follows_x(index[0]);
}

double step_along_x(const Value& index) {
  if (index->op == Op::coordinate) return 1;
  const double step = step_along_x(index[0]);
  if (index->op != Op::multiply && index->op != Op::divide) return step;
  const auto factor = static_cast<double>(std::abs(index[1]->number));
  return index->op == Op::multiply ? step * factor : step / factor;
}

std::int64_t instructions_of(const Value& value) {
  if (value->operands.empty() || value->op == Op::tap || value->op == Op::expect || value->op == Op::within) return 0;
  if (value->op == Op::window)
    return std::ssize(value->stencil->taps) * (value->stencil->reduction == Reduction::median ? 2 : 1);
  if (is_fold(value->op)) return std::ssize(value->operands) / 2 + 1;
  if (is_approximate(value->op)) return value->op == Op::pow ? kWorkOfPower : kWorkOfFunction;
  if (value->op == Op::sqrt || (value->op == Op::divide && value->real)) return kWorkOfDivision;
  return value->op == Op::load ? kWorkOfLoad : 1;
}

std::int64_t work_of(const Formula& formula) {
  std::int64_t work = 0;
  for (const Value& value : formula.values()) work += instructions_of(value);
  return work;
}

bool has_loops(const Formula& formula) {
  return std::ranges::any_of(formula.roots(), [](const Value& root) { return root->fold_depth > 0; });
}

bool has_windows(const Formula& formula) {
  return std::ranges::any_of(formula.values(), [](const Value& value) { return value->op == Op::window; });
}

int kept_rows_of(const Formula& formula) {
  int rows = 0;
  for (const auto& [value, reach] : tapped_values(formula)) rows += 2 * reach.y + 1;
  return rows;
}

std::vector<std::int64_t> parameters_of(const Formula& formula) {
  std::vector<std::int64_t> parameters;
  for (const Value& value : formula.values()) {
    if (value->op == Op::parameter) parameters.push_back(value->number);
  }
  return parameters;
}

bool fits_argument(const Formula& formula) {
  return formula.reads().size() + formula.writes().size() <= limits::kTensors &&
         parameters_of(formula).size() <= limits::kParameters;
}

std::optional<int> case_axis_of(const Formula& formula) {
  for (const Value& value : formula.values()) {
    if (value->op != Op::select) continue;
    for (const int axis : {2, 3}) {
      if (value[0]->varies == 1U << axis && formula.domain[axis] <= limits::kCases) return axis;
    }
  }
  return std::nullopt;
}

std::vector<Formula> split_into_cases(const Formula& formula) {
  const std::optional<int> axis = case_axis_of(formula);
  if (!axis) return {formula};
  std::vector<Formula> cases;
  Position position = position_in(formula.domain);
  for (std::int64_t at = 0; at < formula.domain[*axis]; ++at) {
    position[*axis] = at;
    cases.push_back(formula.transformed(moved_to(position)));
  }
  return cases;
}

bool are_alike(const std::vector<Formula>& cases, const Program& program) {
  if (cases.size() == 1) return true;
  const Formula& first = cases[0];
  const std::vector<TensorId> tensors = first.reads();
  const std::vector<std::int64_t> parameters = parameters_of(first);
  if (!first.scatters.empty() || (tensors.size() + first.stores.size()) * cases.size() > limits::kViews ||
      parameters.size() * cases.size() > limits::kParameters) {
    return false;
  }
  const auto lies_alike = [&](TensorId a, TensorId b) {
    const TensorEntry& one = program.tensors[a];
    const TensorEntry& other = program.tensors[b];
    return one.spec.type == other.spec.type && one.spec.shape == other.spec.shape && one.role == other.role &&
           one.is_output == other.is_output && one.second_plane_row() == other.second_plane_row();
  };
  return std::all_of(cases.begin() + 1, cases.end(), [&](const Formula& other) {
    const std::vector<TensorId> own_tensors = other.reads();
    const std::vector<std::int64_t> own_parameters = parameters_of(other);
    if (!std::ranges::equal(tensors, own_tensors, lies_alike) || own_parameters.size() != parameters.size())
      return false;
    const Formula renamed = other.transformed(Rewriter([&](const Value& value) -> std::optional<Value> {
      if (value->op != Op::load && value->op != Op::parameter) return std::nullopt;
      const std::vector<std::int64_t>& own = value->op == Op::load ? own_tensors : own_parameters;
      Attributes attributes = *value;
      attributes.number =
          (value->op == Op::load ? tensors : parameters)[std::ranges::find(own, value->number) - own.begin()];
      return make(value->op, value->operands, attributes);
    }));
    return renamed.roots() == first.roots();
  });
}

double passes_over(const Formula& formula, TensorId tensor, const Shape& shape) {
  const std::vector<Formula> cases = split_into_cases(formula);
  std::int64_t loads = 0;
  for (const Formula& one_case : cases) {
    std::int64_t steps = 1;
    for (const Value& value : one_case.values()) {
      if (value->op == Op::counter) steps = std::max(steps, value->number);
      if (value->op == Op::load && value->number == tensor)
        loads += (value->varies & kVariesWithCounter) != 0 ? steps : 1;
    }
  }
  return static_cast<double>(loads) * position_count(formula.domain) /
         static_cast<double>(std::ssize(cases) * element_count(shape));
}

}  // namespace pipeline_runtime
