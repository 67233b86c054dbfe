#include <numeric>
#include <unordered_set>

#include "runtime/plan/pattern.hpp"
#include "runtime/plan/schedule/small_patch.hpp"

namespace pipeline_runtime {
namespace {

/// A table up to this size stays in the L1 cache, wherever neighbouring pixels read it.
constexpr std::int64_t kMaxCachedTableBytes = 128 << 10;
/// That a patch can hold.
constexpr std::int64_t kLongestPeriod = 9;

/// After how many rows a quotient of y by a constant has grown by a whole number; 1 for any other value.
std::int64_t period_along_y(const Value& value) {
  if (value->op != Op::divide || value->real || value->varies != kVariesWithY || !value[1]->is_constant() ||
      value[1]->number <= 0)
    return 1;
  return value[1]->number / std::gcd(value[1]->number, split_offset(value[0]).base->multiple);
}

/// How many values an index takes from top to bottom. An offset, such as a live crop's or a plane's, adds none.
std::int64_t span_along_y(const Value& index) {
  if ((index->varies & kVariesWithY) == 0) return 1;
  if (index->op == Op::add) return span_along_y(index[0]) + span_along_y(index[1]) - 1;
  return index->is_wide() ? INT32_MAX : index->range.high - index->range.low + 1;
}

/// As (a * y + b) / c is, which several rows of an enlargement have in common.
bool is_source_row(const Value& value) {
  if (period_along_y(value) == 1) return false;
  const Value base = split_offset(value[0]).base;
  return (base->op == Op::multiply ? base[0] : base)->op == Op::coordinate;
}

/// That of the values which y reaches other than through a source's row.
std::int64_t unshared_work_of(const Formula& formula) {
  std::unordered_set<Value> unshared = {position_in(formula.domain)[1]};
  std::int64_t work = 0;
  for (const Value& value : formula.values()) {
    const auto is_unshared = [&](const Value& operand) { return unshared.contains(operand); };
    if (is_source_row(value) || std::ranges::none_of(value->operands, is_unshared)) continue;
    unshared.insert(value);
    if ((value->varies & kVariesWithX) != 0) work += instructions_of(value);
  }
  return work;
}

}  // namespace

void add_traits(const Formula& formula, const Program& program, Traits& traits) {
  const auto note_pixel = [&](TensorId id) {
    const TensorEntry& tensor = program.tensors[id];
    traits.widest_pixel = std::max(traits.widest_pixel, tensor.layout().channels * size_of(tensor.spec.type));
  };
  int folds = 0;
  for (const Value& value : formula.values()) {
    folds += is_fold(value->op) ? 1 : 0;
    if (const std::int64_t period = period_along_y(value); period <= kLongestPeriod)
      traits.period = std::max(traits.period, static_cast<int>(period));
    if (value->op != Op::load || (value->varies & kVariesWithX) == 0) continue;
    const TensorEntry& tensor = program.tensors[value->number];
    const Address address = address_of(tensor.spec.shape, value->operands);
    const bool is_lookup = tensor.spec.rank() == 1 || ((address.column->varies & kVariesWithData) != 0 &&
                                                       tensor.layout().bytes() <= kMaxCachedTableBytes);
    traits.loaded_rows = std::max(traits.loaded_rows, span_along_y(address.row));
    const bool is_own_plane = std::ranges::count(value->operands, position_in(formula.domain)[2]) > 0;
    traits.shares_planes = traits.shares_planes || (formula.domain[2] > 1 && !is_own_plane);
    if ((address.column->varies & kVariesWithX) == 0) {
      traits.transposes = true;
    } else if (follows_x(address.column)) {
      note_pixel(value->number);
      traits.step = std::max(traits.step, step_along_x(address.column));
    } else if (!is_lookup) {
      traits.gathers = true;
      traits.bends = traits.bends || (address.column->varies & (kVariesWithY | kVariesWithData)) != 0;
    }
  }
  for (const Store& store : formula.stores) note_pixel(store.tensor);
  traits.work = std::max(traits.work, work_of(formula));
  traits.unshared_work = std::max(traits.unshared_work, unshared_work_of(formula));
  traits.scatters = traits.scatters || !formula.scatters.empty();
  traits.folds = std::max(traits.folds, folds);
}

}  // namespace pipeline_runtime
