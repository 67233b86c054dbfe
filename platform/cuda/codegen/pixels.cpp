#include "platform/cuda/codegen/pixels.hpp"

#include <bit>

#include "platform/cuda/codegen/pairs.hpp"
#include "platform/cuda/codegen/windows.hpp"

namespace pipeline_runtime::cuda {
namespace {

bool varies_with_x(const Value& value) { return (value->varies & kVariesWithX) != 0; }

/// Pixels beyond the domain are computed too, and discarded. Their loads may touch a row's padding, but no more.
void keep_inside(const TensorEntry& tensor, Index& index) {
  Shape extents = tensor.spec.shape;
  extents[extents.size() - (has_channels_last(extents) ? 2 : 1)] = tensor.layout().padded_columns;
  for (std::size_t axis = 0; axis < index.size(); ++axis)
    index[axis] = through_border(index[axis], extents[axis], Border::zero);
}

}  // namespace

Value Pixels::at(const Value& value, Spot spot) {
  if ((value->varies & kVariesWithPosition) == 0 && spot.width == Width::one) return value;
  if (!varies_with_x(value)) spot.column = 0;
  if ((value->varies & kVariesWithY) == 0) spot.row = 0;
  Known& known = values_[spot];
  if (const auto found = known.find(value); found != known.end()) return found->second;
  std::optional<Value> result;
  if (spot.width == Width::two && !varies_with_x(value)) result = pairs::both(confined(value, spot.as(Width::one)));
  if (!result) result = recall(value, spot);
  if (!result) result = spot.width == Width::one ? compute_one(value, spot) : compute_two(value, spot);
  return known.emplace(value, *result).first->second;
}

Value Pixels::confined(const Value& value, Spot spot) {
  Value result = at(value, spot);
  if (spot.width == Width::two || value->real || result->range.within(value->range)) return result;
  return clamp(result, value->range.low, value->range.high);
}

Value Pixels::sample(const Value& reader, Spot spot) {
  Known& known = samples_[{spot, reader->border, reads_zeros(reader)}];
  if (const auto found = known.find(reader[0]); found != known.end()) return found->second;
  return known.emplace(reader[0], neighbour(reader, spot)).first->second;
}

Value Pixels::with_mapped_rows(const Value& reader) {
  if (const auto found = mapped_.find(reader); found != mapped_.end()) return found->second;
  // Built as they stand: inside the image, which is all that the formula knows of, they would simplify away.
  const std::int64_t height = subject.formula.domain[1];
  const Value y = make_node(Op::coordinate, {}, {.number = 1, .bounds = {-height, 2 * height}});
  Position moved = position_in(subject.formula.domain);
  moved[1] = make_node(Op::border, {y}, {.number = height, .border = reader->border});
  const Value source = moved_to(moved)(reader[0]);
  return mapped_[reader] = reads_zeros(reader) ? select(is_inside(y, height), source, 0) : source;
}

Value Pixels::compute_one(const Value& value, Spot spot) {
  if (subject.pairing.is_paired(value))
    return pairs::half(at(value, {spot.column & ~1, spot.row, Width::two}), spot.column & 1, value->range);
  if (value->op == Op::coordinate) return position(spot.column, spot.row)[value->number];
  if (value->op == Op::tap) return sample(value, spot.moved(value->dx, value->dy));
  if (value->op == Op::window) return write_window(*this, value, spot);
  std::vector<Value> operands;
  operands.reserve(value->operands.size());
  for (const Value& operand : value->operands) operands.push_back(at(operand, spot));
  if (value->op == Op::load) keep_inside(subject.program.tensors[value->number], operands);
  return make(value->op, std::move(operands), *value);
}

Value Pixels::compute_two(const Value& value, Spot spot) {
  const Spot first = spot.as(Width::one);
  if (!subject.pairing.computes_pairs(value))
    return pairs::join(confined(value, first), confined(value, first.moved(1, 0)));
  const auto operand = [&](std::size_t i) { return at(value[i], spot); };
  const auto extreme = [](Op op, const Value& a, const Value& b, Range range) {
    return pairs::unbiased(pairs::extreme(op, pairs::biased(a, range), pairs::biased(b, range)), range);
  };
  switch (value->op) {
    case Op::tap: return sample(value, spot.moved(value->dx, value->dy));
    case Op::window: return write_window(*this, value, spot);
    case Op::add: return pairs::add(operand(0), operand(1));
    case Op::subtract: return pairs::subtract(operand(0), operand(1));
    case Op::multiply: {
      const std::size_t factor = varies_with_x(value[0]) ? 1 : 0;
      return pairs::scale(operand(1 - factor), confined(value[factor], first));
    }
    case Op::divide:
      return pairs::shift_right(operand(0), std::countr_zero(static_cast<std::uint64_t>(value[1]->number)),
                                value[0]->range);
    case Op::abs:
      return extreme(Op::max, operand(0), pairs::scale(operand(0), -1), {-value->range.high, value->range.high});
    case Op::min:
    case Op::max: return extreme(value->op, operand(0), operand(1), hull(value[0]->range, value[1]->range));
    case Op::select:
      if (!varies_with_x(value[0])) return select(at(value[0], first), operand(1), operand(2));
      return pairs::select(mask_of(value[0], spot), operand(1), operand(2), value->range);
    default: return native(Opcode::bit_and, {mask_of(value, spot), pairs::both(1)});
  }
}

Value Pixels::mask_of(const Value& condition, Spot spot) {
  const Op op = condition->op;
  if (op < Op::less || op > Op::either || !subject.pairing.computes_pairs(condition))
    return pairs::scale(at(condition, spot), UINT16_MAX);
  if (op >= Op::both) {
    return native(op == Op::both ? Opcode::bit_and : Opcode::bit_or,
                  {mask_of(condition[0], spot), mask_of(condition[1], spot)});
  }
  return pairs::compare(op, at(condition[0], spot), at(condition[1], spot),
                        hull(condition[0]->range, condition[1]->range));
}

}  // namespace pipeline_runtime::cuda
