#include "platform/cpu/compiler/selector.hpp"

#include <algorithm>

namespace pipeline_runtime::cpu {
namespace {

bool has_same_bits(Type a, Type b) { return size_of(a) == size_of(b) && is_float(a) == is_float(b); }

}  // namespace

void Selector::survey(const std::vector<Value>& roots) {
  std::vector<Value> values;
  append_unseen(roots, surveyed_, values);
  for (const Value& root : roots) ++users_[root];
  for (const Value& value : values) {
    for (const Value& operand : value->operands) ++users_[operand];
    if (value->op != Op::load) continue;
    note_span(value);
    note_gather(value);
  }
}

Operand Selector::exact(const Value& value, std::int64_t least_size) {
  return out_.at_home(value, [&] {
    if (const auto known = out_.current->known.find(value); known != out_.current->known.end())
      return known->second.front();
    const Operand result = compute(value, least_size);
    out_.current->known[value] = {result};
    return result;
  });
}

Operand Selector::emit(const Value& value, Type type) {
  Operand result = out_.at_home(value, [&] {
    const Operand source = exact(value, size_of(type));
    std::vector<Operand>& known = out_.current->known[value];
    const auto same = std::ranges::find_if(known, [&](const Operand& each) { return has_same_bits(each.type, type); });
    if (same != known.end()) return *same;
    return known.emplace_back(out_.add({convert(source.type, type), {out_.fresh(type, source.is_uniform)}, {source}}));
  });
  result.type = type;
  const bool is_table = &out_.home_of(value) == &out_.per_column && out_.current != &out_.per_column;
  return is_table && result.is_register() && !result.is_uniform ? out_.tabled(result) : result;
}

Type Selector::index_type(const Value& index) {
  const std::int64_t size = size_of_lanes(index);
  return index->range.low < 0 || size > 2 ? Type::i32 : size == 1 ? Type::u8 : Type::u16;
}

bool Selector::is_absorbable(const Value& value) {
  return users_[value] <= 1 && &out_.home_of(value) == out_.current && !out_.current->known.contains(value) &&
         !layers_.contains(value);
}

Operand Selector::neighbour(const Value& reader, std::int64_t dx, std::int64_t dy) {
  return out_.read(layers_.at(reader[0]).at(reader->border), dx, dy);
}

Operand Selector::compute(const Value& value, std::int64_t least_size) {
  if (const auto kept = layers_.find(value);
      kept != layers_.end() && out_.current == &out_.per_chunk && !is_uniform(value)) {
    return out_.read(kept->second.begin()->second, 0, 0);
  }
  if (is_fold(value->op)) return emit_fold(value);
  const auto emit_leaf = [&](Type type, std::int64_t number) {
    return out_.add({leaf(value->op, type), {result_for(value, type)}, {}, {number}});
  };
  switch (value->op) {
    case Op::constant: return emit_leaf(lane_of(value, least_size), value->number);
    case Op::parameter: return emit_leaf(value->real ? Type::f32 : Type::i32, value->number);
    case Op::coordinate: return emit_leaf(Type::i32, value->number);
    case Op::counter: return emit_leaf(Type::i32, value->level);
    case Op::border: {
      const Value expanded = expand_border(value);
      survey({expanded});
      return emit(expanded, exact(expanded, least_size).type);
    }
    case Op::expect:
    case Op::within: return emit(value[0], exact(value[0], least_size).type);
    case Op::tap: return neighbour(value, value->dx, value->dy);
    case Op::window: return emit_window(value, least_size);
    case Op::load: return emit_load(value);
    default: return value->operands.back()->real || value->real ? emit_real(value) : emit_integer(value, least_size);
  }
}

Operand Selector::emit_load(const Value& load) {
  std::optional<Operand> stored = emit_span(load);
  if (!stored) {
    const Field field = gathered(load);
    stored = field.mask == 0 ? field.word : extracted(field, Type::i32);
  }
  if (stored->type == Type::u32 && !load->is_wide()) stored->type = Type::i32;
  const Type type = stored->type;
  const Type lane = is_float(type) ? Type::f32 : lane_holding(range_of(type));
  return lane == type ? *stored : out_.add({convert(type, lane), {out_.fresh(lane, stored->is_uniform)}, {*stored}});
}

Operand Selector::emit_fold(const Value& fold) {
  for (const Value& invariant : loop_invariants({fold})) exact(invariant);
  const Type type = lane_of(fold, fold->op == Op::fold_sum ? 2 : 1);
  const Operand total = result_for(fold, type);
  out_.add({convert(type, type), {total}, {emit(fold_start(fold), type)}});

  Section& section = *out_.current;
  Section* outer = std::exchange(out_.in_loop, &section);
  auto outside = section.known;
  const auto first = std::ssize(section.instructions);
  if (fold->op == Op::fold_dot) {
    for (std::size_t i = 0; i < fold->operands.size(); i += 2)
      out_.add({arithmetic(Op::fma, type), {total}, {emit(fold[i], type), emit(fold[i + 1], type), total}});
  } else {
    out_.add({arithmetic(fold_step(fold), type), {total}, {total, emit(fold[0], type)}});
  }
  out_.add({repeat(), {}, {}, {first, fold->number, fold->level}});
  section.known = std::move(outside);
  out_.in_loop = outer;
  return total;
}

}  // namespace pipeline_runtime::cpu
