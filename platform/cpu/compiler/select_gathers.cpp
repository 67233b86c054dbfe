// Loads from computed positions are gathered, and those side by side share a word.
#include <algorithm>

#include "platform/cpu/compiler/selector.hpp"

namespace pipeline_runtime::cpu {
namespace {

constexpr std::int64_t kSharedWordSize = 4;

Value word_at(const Value& load, const auto& place, std::int64_t rows, std::int64_t distance, std::int64_t size) {
  return loaded(place.row, place.index,
                {.number = load->number, .dx = static_cast<int>(size), .bounds = {rows, distance}});
}

}  // namespace

Selector::Place Selector::place_of(const Value& load) const {
  const TensorEntry& tensor = program_.tensors[load->number];
  const Address address = address_of(tensor.spec.shape, load->operands);
  const auto split = [](const Value& index) {
    const Offset parts = split_offset(index);
    return parts.base->is_wide() || std::abs(parts.offset) > INT32_MAX ? Offset{index} : parts;
  };
  const Offset row = split(address.row);
  const Offset index = split(address.column * tensor.layout().channels + address.channel);
  return {row.base, index.base, row.offset, index.offset};
}

void Selector::note_gather(const Value& load) {
  const Place place = place_of(load);
  gathers_[loaded(place.row, place.index, {load->number})].emplace(place.rows, place.distance);
}

std::int64_t Selector::word_size_of(const Value& load) {
  const Type type = program_.tensors[load->number].spec.type;
  const Place place = place_of(load);
  const auto& wanted = gathers_.at(loaded(place.row, place.index, {load->number}));
  const auto share_a_word = [&](const auto& a, const auto& b) {
    return a.first == b.first && (b.second - a.second + 1) * size_of(type) <= kSharedWordSize;
  };
  const bool is_shared =
      (type == Type::u8 || type == Type::u16) && std::ranges::adjacent_find(wanted, share_a_word) != wanted.end();
  return is_shared ? kSharedWordSize : size_of(type);
}

std::optional<Selector::Field> Selector::as_field(const Value& value) {
  const Value& load = value->op == Op::to_float ? value[0] : value;
  if (load->op != Op::load || &out_.home_of(load) != out_.current || out_.current->known.contains(load) ||
      layers_.contains(load) || emit_span(load)) {
    return std::nullopt;
  }
  const Field field = gathered(load);
  return field.mask == 0 ? std::nullopt : std::optional(field);
}

Operand Selector::extracted(const Field& field, Type type) {
  return out_.add({extract(type), {out_.fresh(type, field.word.is_uniform)}, {field.word}, {field.mask, field.shift}});
}

Selector::Field Selector::gathered(const Value& load) {
  const Place place = place_of(load);
  const Type stored = program_.tensors[load->number].spec.type;
  const std::int64_t size = size_of(stored);
  const std::int64_t word_size = word_size_of(load);
  const std::int64_t mask = word_size == size ? 0 : range_of(stored).high;
  for (bool is_emitted = false;; is_emitted = true) {
    for (std::int64_t before = 0; before * size < word_size; ++before) {
      const auto word = out_.current->known.find(word_at(load, place, place.rows, place.distance - before, word_size));
      if (word != out_.current->known.end()) return {word->second.front(), 8 * before * size, mask};
    }
    if (is_emitted) throw std::logic_error("a load was not surveyed");
    emit_gathers(load, place, word_size);
  }
}

void Selector::emit_gathers(const Value& load, const Place& place, std::int64_t word_size) {
  const TensorEntry& tensor = program_.tensors[load->number];
  const Type stored = tensor.spec.type;
  const std::int64_t size = size_of(stored);
  // The words that cover all that is wanted. This load's comes with as many of the others as one instruction takes.
  std::vector<std::pair<std::int64_t, std::int64_t>> words;
  std::size_t own = 0;
  for (const auto& [rows, distance] : gathers_.at(loaded(place.row, place.index, {load->number}))) {
    if (words.empty() || words.back().first != rows || (distance - words.back().second) * size >= word_size)
      words.emplace_back(rows, distance);
    if (rows == place.rows && distance == place.distance) own = words.size() - 1;
  }
  std::size_t first = own / kMaxGatheredWords * kMaxGatheredWords;
  std::size_t count = std::bit_floor(std::min(words.size() - first, kMaxGatheredWords));
  if (own >= first + count) first += std::exchange(count, 1);

  const bool is_scaled = place.index->op == Op::multiply && place.index[1]->is_constant();
  const Value& index = is_scaled ? place.index[0] : place.index;
  const Operand rows = emit(place.row, Type::i32);
  Operand indices = emit(index, count == 1 && rows.is_uniform ? index_type(index) : Type::i32);
  if (indices.is_uniform && !rows.is_uniform) indices = out_.spread(indices);
  Instruction instruction{gather(word_size, count, rows.is_uniform, indices.type),
                          {},
                          {rows, indices},
                          {load->number, size * (is_scaled ? place.index[1]->number : 1)}};
  const std::int64_t row_elements = tensor.layout().columns * tensor.layout().channels;
  for (std::size_t i = 0; i < count; ++i) {
    const auto [down, distance] = words[first + i];
    instruction.results.at(i) = out_.fresh(word_size == size ? stored : Type::i32, indices.is_uniform);
    if (word_size > size && place.index->range.high + distance + word_size / size > row_elements)
      instruction.numbers[2] = 1;
    instruction.numbers.at(3 + 2 * i) = down;
    instruction.numbers.at(4 + 2 * i) = distance * size;
    out_.current->known[word_at(load, place, down, distance, word_size)] = {instruction.results.at(i)};
  }
  out_.add(instruction);
}

}  // namespace pipeline_runtime::cpu
