// Single operations, and the short patterns that one loop can do.
#include <algorithm>

#include "platform/cpu/compiler/selector.hpp"

namespace pipeline_runtime::cpu {
namespace {

bool is_comparison(Op op) { return op >= Op::less && op <= Op::equal; }

bool is_by_power_of_two(const Value& value) {
  return value[1]->is_constant() && std::has_single_bit(static_cast<std::uint64_t>(value[1]->number));
}

bool is_limit(const Value& value) { return (value->op == Op::min || value->op == Op::max) && value[1]->is_constant(); }

/// Whether one comparison with this limit gives what Op::min or Op::max does.
bool is_plain_bound(Op op, const Value& limit) {
  const float losing_zero = op == Op::min ? 0.0F : -0.0F;
  return limit->is_constant() && !std::isnan(limit->real_constant()) && limit != Value(losing_zero);
}

}  // namespace

Operand Selector::emit_plainly(const Value& value, Type type) {
  const Type result = value->real               ? Type::f32
                      : type != Type::f32       ? type
                      : value->op == Op::to_u32 ? Type::i64
                                                : Type::i32;
  Instruction instruction{arithmetic(value->op, type), {result_for(value, result)}};
  for (std::size_t i = 0; i < value->operands.size(); ++i) instruction.operands.at(i) = emit(value[i], type);
  return out_.add(instruction);
}

Operand Selector::emit_real(const Value& value) {
  constexpr Type kReal = Type::f32;
  switch (value->op) {
    case Op::select: return emit_select(value);
    case Op::from_bits: {
      Operand bits = emit(value[0], Type::i32);
      bits.type = kReal;
      return bits;
    }
    case Op::to_float: {
      if (const std::optional<Field> field = as_field(value)) return extracted(*field, kReal);
      const Operand integer = emit(value[0], exact(value[0], sizeof(float)).type);
      return out_.add({convert(integer.type, kReal), {result_for(value, kReal)}, {integer}});
    }
    case Op::to_i32:
      if (const std::optional<Operand> rounded = emit_saturated(value, sizeof(float))) return *rounded;
      break;
    case Op::min:
    case Op::max:
      if (!is_plain_bound(value->op, value[1])) break;
      return out_.add({bound(value->op), {result_for(value, kReal)}, {emit(value[0], kReal), emit(value[1], kReal)}});
    case Op::fma: return emit_fma(value);
    case Op::add:
      if (const std::optional<Operand> mixed = emit_mix(value)) return *mixed;
      break;
    default: break;
  }
  return emit_plainly(value, kReal);
}

Operand Selector::emit_fma(const Value& value) {
  constexpr Type kReal = Type::f32;
  const Operand result = result_for(value, kReal);
  if (value[1]->op == Op::subtract && value[1][1] == value[2] && is_absorbable(value[1])) {
    const Operand share = emit(value[0], kReal);
    const std::optional<Field> a = as_field(value[2]);
    const std::optional<Field> b = as_field(value[1][0]);
    if (a && b && a->mask == b->mask)
      return out_.add({interpolate_fields(), {result}, {a->word, b->word, share}, {a->mask, a->shift, b->shift}});
    return out_.add({interpolate(), {result}, {share, emit(value[2], kReal), emit(value[1][0], kReal)}});
  }
  std::vector<Value> links = {value};
  while (links.size() < kMaxTerms && links.back()[2]->op == Op::fma && is_absorbable(links.back()[2]))
    links.push_back(Value(links.back()[2]));
  std::ranges::reverse(links);
  Instruction instruction{fma_chain(links.size()), {result}, {emit(links[0][2], kReal)}};
  for (std::size_t i = 0; i < links.size(); ++i) {
    instruction.operands.at(1 + i) = emit(links[i][0], kReal);
    instruction.operands.at(1 + links.size() + i) = emit(links[i][1], kReal);
  }
  return out_.add(instruction);
}

std::optional<Operand> Selector::emit_mix(const Value& value) {
  const auto is_product = [&](const Value& term) { return term->op == Op::multiply && is_absorbable(term); };
  if (value->op != Op::add || value->is_wide() || !is_product(value[0]) || !is_product(value[1])) return std::nullopt;
  const Type type = value->real ? Type::f32 : Type::i32;
  const std::optional<Field> a = as_field(value[0][0]);
  const std::optional<Field> b = as_field(value[1][0]);
  if (a && b && a->mask == b->mask) {
    return out_.add({mix_fields(type),
                     {result_for(value, type)},
                     {a->word, b->word, emit(value[0][1], type), emit(value[1][1], type)},
                     {a->mask, a->shift, b->shift}});
  }
  const auto weighs_byte = [](const Value& term) { return !is_sum(term) && lane_of(term[0]) == Type::u8; };
  if (!value->real && (size_of(lane_of(value)) < size_of(type) || !std::ranges::all_of(value->operands, weighs_byte)))
    return std::nullopt;
  const Type sample = value->real ? Type::f32 : Type::u8;
  return out_.add(
      {add_products(type),
       {result_for(value, type)},
       {emit(value[0][0], sample), emit(value[0][1], type), emit(value[1][0], sample), emit(value[1][1], type)}});
}

Type Selector::working_type(const std::vector<Value>& operands, Range range) {
  const std::int64_t needed = size_of(lane_holding(range));
  std::optional<std::int64_t> narrowest;
  for (const Value& operand : operands) {
    if (is_uniform(operand) || &out_.home_of(operand) != out_.current) continue;  // Converting it is nearly free.
    const std::int64_t size = size_of(exact(operand, needed).type);
    narrowest = std::min(narrowest.value_or(size), size);
  }
  // Few vector instructions take 64 bits.
  return lane_holding(range, std::min<std::int64_t>(narrowest.value_or(1), sizeof(std::int32_t)));
}

Operand Selector::emit_select(const Value& value) {
  const Type type = value->real ? Type::f32 : working_type({value[1], value[2]}, value->range);
  return out_.add({arithmetic(Op::select, type),
                   {result_for(value, type)},
                   {emit(value[0], lane_of(value[0], size_of(type))), emit(value[1], type), emit(value[2], type)}});
}

// Limits by constants, one inside the other, are a clamp to the range of the outermost.
std::optional<Operand> Selector::emit_saturated(const Value& value, std::int64_t least_size) {
  const auto is_open = [&](const Value& each) { return each == value || is_absorbable(each); };
  Value inner = value;
  while (is_limit(inner) && is_open(inner)) inner = Value(inner[0]);
  const Range range = value->range;

  if (inner->op == Op::to_i32 && is_open(inner) && range.within({-kMaxRounded, kMaxRounded})) {
    const Type type = lane_of(value, least_size);
    return out_.add(
        {round_between(type, range), {result_for(value, type)}, {emit(inner[0], Type::f32)}, {range.low, range.high}});
  }
  std::int64_t shift = 0;
  if (inner->op == Op::divide && is_by_power_of_two(inner) && is_open(inner)) {
    shift = std::countr_zero(static_cast<std::uint64_t>(inner[1]->number));
    inner = Value(inner[0]);
  }
  if (inner == value) return std::nullopt;
  const Range both = hull(inner->range, range);
  if (shift >= 8 * size_of(lane_holding(both))) return std::nullopt;
  const auto is_u16 = [](const Value& factor) { return factor->range.within(range_of(Type::u16)); };
  if (inner->op == Op::multiply && shift == 16 && value->op == Op::divide && is_absorbable(inner) && is_u16(inner[0]) &&
      is_u16(inner[1])) {
    return out_.add(
        {multiply_high(), {result_for(value, Type::u16)}, {emit(inner[0], Type::u16), emit(inner[1], Type::u16)}});
  }
  if (is_sum(inner) && is_absorbable(inner)) {
    if (const std::optional<Operand> mixed = emit_mix(inner)) {
      out_.current->known[inner] = {*mixed};
    } else {
      Sum sum = collect_sum(inner, size_of(lane_holding(both)));
      sum.type = lane_holding(both, size_of(sum.type));
      const Type to = lane_of(value, std::min(least_size, size_of(sum.type)));
      return add_up(sum, Rescaling{shift, range, to, both.low < 0});
    }
  }
  const Type from = working_type({inner}, both);
  return rescaled(emit(inner, from), {shift, range, lane_of(value, std::min(least_size, size_of(from)))});
}

Operand Selector::emit_integer(const Value& value, std::int64_t least_size) {
  const Op op = value->op;
  if (const std::optional<Operand> saturated = emit_saturated(value, least_size)) return *saturated;
  if (op == Op::select) return emit_select(value);
  if (op == Op::min || op == Op::max) return emit_extreme(value);
  if (const std::optional<Operand> mixed = emit_mix(value)) return *mixed;
  if (is_sum(value)) return emit_sum(value, least_size);
  if (op == Op::multiply) return emit_plainly(value, working_type(value->operands, value->range));
  if (op == Op::remainder && is_by_power_of_two(value)) {
    const Type type = working_type({value[0]}, value->range);
    return out_.add({arithmetic(Op::both, type),
                     {result_for(value, type)},
                     {emit(value[0], type), emit(value[1]->number - 1, type)}});
  }
  Range all = is_comparison(op) ? value[0]->range : value->range;
  for (const Value& operand : value->operands) all = hull(all, operand->range);
  const bool divides = op == Op::divide || op == Op::remainder;
  return emit_plainly(value, divides ? lane_holding(all, sizeof(std::int32_t)) : working_type(value->operands, all));
}

}  // namespace pipeline_runtime::cpu
