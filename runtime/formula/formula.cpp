#include "runtime/formula/formula.hpp"

#include <algorithm>
#include <cstdlib>

namespace pipeline_runtime {
namespace {

void add_once(std::vector<TensorId>& tensors, TensorId tensor) {
  if (std::ranges::find(tensors, tensor) == tensors.end()) tensors.push_back(tensor);
}

}  // namespace

Axes::Axes(const Shape& shape) : rank_(static_cast<int>(shape.size())) {
  if (has_channels_last(shape)) {
    channel_axis_ = rank_ - 1;
  } else if (rank_ >= 3 && shape[rank_ - 3] <= kMaxPixelChannels) {
    channel_axis_ = rank_ - 3;
  }
  if (channel_axis_ >= 0) channels_ = static_cast<int>(shape[channel_axis_]);
  for (int axis = rank_ - 1, next = 0; axis >= 0; --axis) {
    if (axis != channel_axis_) domain_[next++] = shape[axis];
  }
}

Index Axes::index(const Position& position, int channel) const {
  Index index(rank_, channel);
  for (int axis = rank_ - 1, next = 0; axis >= 0; --axis) {
    if (axis != channel_axis_) index[axis] = position[next++];
  }
  return index;
}

Position Axes::position(const Index& index) const {
  Position position;
  for (int axis = rank_ - 1, next = 0; axis >= 0; --axis) {
    if (axis != channel_axis_) position[next++] = index[axis];
  }
  return position;
}

Position position_in(const Domain& domain) {
  Position position;
  for (int axis = 0; axis < std::ssize(domain); ++axis) position[axis] = coordinate(axis, {0, domain[axis] - 1});
  return position;
}

Address address_of(const Shape& shape, const Index& index) {
  const std::size_t column_axis = shape.size() - (has_channels_last(shape) ? 2 : 1);
  Address address{0, index[column_axis], has_channels_last(shape) ? index.back() : 0};
  for (std::size_t axis = 0; axis < column_axis; ++axis) address.row = address.row * shape[axis] + index[axis];
  return address;
}

std::vector<Value> Formula::roots() const {
  std::vector<Value> roots;
  for (const Store& store : stores) roots.insert(roots.end(), store.channels.begin(), store.channels.end());
  for (const Scatter& scatter : scatters) roots.insert(roots.end(), {scatter.slot, scatter.value, scatter.condition});
  return roots;
}

std::vector<Value> Formula::values() const { return values_of(roots()); }

std::vector<TensorId> Formula::reads() const {
  std::vector<TensorId> tensors;
  for (const Value& value : values()) {
    if (value->op == Op::load) add_once(tensors, value->number);
  }
  return tensors;
}

std::vector<TensorId> Formula::writes() const {
  std::vector<TensorId> tensors;
  for (const Store& store : stores) add_once(tensors, store.tensor);
  for (const Scatter& scatter : scatters) add_once(tensors, scatter.tensor);
  return tensors;
}

Reach Formula::halo() const {
  Reach halo;
  for (const Value& root : roots()) halo.cover({root->halo_x, root->halo_y});
  return halo;
}

Formula Formula::transformed(const std::function<Value(const Value&)>& transform) const {
  Formula result = *this;
  for (Store& store : result.stores) {
    for (Value& channel : store.channels) channel = transform(channel);
  }
  for (Scatter& scatter : result.scatters) {
    for (Value* value : {&scatter.slot, &scatter.value, &scatter.condition}) *value = transform(*value);
  }
  return result;
}

void append_unseen(const std::vector<Value>& roots, std::unordered_set<Value>& seen, std::vector<Value>& order) {
  for (const Value& value : roots) {
    if (!seen.insert(value).second) continue;
    append_unseen(value->operands, seen, order);
    order.push_back(value);
  }
}

std::vector<Value> values_of(const std::vector<Value>& roots) {
  std::unordered_set<Value> seen;
  std::vector<Value> order;
  append_unseen(roots, seen, order);
  return order;
}

std::vector<Value> first_expectations(const std::vector<Value>& roots) {
  std::unordered_set<Value> later;
  std::vector<Value> found;
  for (const Value& value : values_of(roots)) {
    const bool is_later = std::ranges::any_of(value->operands, [&](const Value& v) { return later.contains(v); });
    if (is_later || value->op == Op::expect) later.insert(value);
    if (value->op == Op::expect && !is_later && (value->varies & kVariesWithCounter) == 0) found.push_back(value);
  }
  return found;
}

Value fold_start(const Value& fold) {
  if (fold->real) return fold->op == Op::fold_dot ? -0.0F : kNaN;
  return fold->op == Op::fold_sum ? 0 : fold->op == Op::fold_min ? fold->range.high : fold->range.low;
}

Op fold_step(const Value& fold) {
  if (fold->op == Op::fold_dot) return Op::fma;
  return fold->op == Op::fold_sum ? Op::add : fold->op == Op::fold_min ? Op::min : Op::max;
}

std::vector<Value> loop_invariants(const std::vector<Value>& folds) {
  std::vector<Value> invariants;
  std::unordered_set<Value> seen;
  const unsigned own_and_inner = kVariesWithCounter & ~(counter_bit(folds.at(0)->level) - 1);
  const auto visit = [&](const auto& self, const Value& user) -> void {
    for (const Value& value : user->operands) {
      if (!seen.insert(value).second) continue;
      if ((value->varies & own_and_inner) != 0) {
        self(self, value);
      } else {
        invariants.push_back(value);
      }
    }
  };
  for (const Value& fold : folds) visit(visit, fold);
  return invariants;
}

Value Rewriter::operator()(const Value& value) {
  if (const auto found = done_.find(value); found != done_.end()) return found->second;
  std::vector<Value> operands;
  operands.reserve(value->operands.size());
  for (const Value& operand : value->operands) operands.push_back((*this)(operand));
  const Value rebuilt = operands == value->operands ? value : make(value->op, std::move(operands), *value);
  // A node that simplified into another kind is made of parts that the rule has seen already.
  const bool is_same_node = rebuilt->op == value->op && rebuilt->number == value->number;
  return done_.emplace(value, is_same_node ? rule_(rebuilt).value_or(rebuilt) : rebuilt).first->second;
}

Rewriter moved_to(const Position& position) {
  return Rewriter([position](const Value& value) {
    return value->op == Op::coordinate ? std::optional(position[value->number]) : std::nullopt;
  });
}

std::unordered_map<Value, Reach> tapped_values(const Formula& formula) {
  std::unordered_map<Value, Reach> tapped;
  for (const Value& value : formula.values()) {
    if (reads_neighbours(value)) tapped[value[0]].cover(reach_of(value));
  }
  return tapped;
}

}  // namespace pipeline_runtime
