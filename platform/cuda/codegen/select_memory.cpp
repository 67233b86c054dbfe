// From vectors to elements, and from elements to the words that are stored.
#include "platform/cuda/codegen/pairs.hpp"
#include "platform/cuda/codegen/select_value.hpp"

namespace pipeline_runtime::cuda {
namespace {

/// Longer sums are seldom of loaded bytes alone, and each of their partial sums would be searched again.
constexpr int kDeepestDot = 48;

/// What `value` is the saturation of, if it clamps 32 bits to an unsigned byte.
std::optional<Value> before_saturation(const Value& value) {
  Value inner = value;
  if (inner->op == Op::min && inner[1] == UINT8_MAX) inner = Value(inner[0]);
  if (inner->op == Op::max && inner[1] == 0) inner = Value(inner[0]);
  return inner == value || inner->is_wide() ? std::nullopt : std::optional(inner);
}

}  // namespace

std::optional<Type> ValueSelector::loaded_type(const Value& value) const {
  return value->op == Op::load ? std::optional(context_.memory.type_of(value->number)) : std::nullopt;
}

Id ValueSelector::address(TensorId tensor, const Rows& rows, const Value& row, const Value& byte) {
  // A gather has an address for each sample, and its loads wait for those anyway.
  const bool is_terse = context_.is_terse || (row->varies & (kVariesWithX | kVariesWithData)) != 0;
  const auto in_plane = [&](bool is_second, const Value& own_row) {
    return code_.add({Opcode::address,
                      Kind::other,
                      {(*this)(own_row), (*this)(byte)},
                      context_.signature.view_of(tensor, is_second),
                      0,
                      is_terse ? "tersely_at" : "at"});
  };
  const Value is_first = rows.second_plane_row ? row < *rows.second_plane_row : 1;
  if (is_first == 1) return in_plane(false, row);
  const Id second = in_plane(true, max(row - rows.second_plane_row.value(), 0));
  return is_first == 0 ? second
                       : code_.add({Opcode::select, Kind::other, {(*this)(is_first), in_plane(false, row), second}});
}

Instruction ValueSelector::access(TensorId tensor, const Value& row, const Value& byte, std::int64_t bytes,
                                  bool stores) {
  const Rows rows = context_.memory[tensor];
  if (rows.shared_offset) {
    const Offset sum = split_offset(row * rows.pitch + byte + *rows.shared_offset);
    return {stores ? Opcode::store_shared : Opcode::load_shared, Kind::other, {(*this)(sum.base)}, bytes, sum.offset};
  }
  const Offset sum = split_offset(byte);
  return {
      stores ? Opcode::store : Opcode::load, Kind::other, {address(tensor, rows, row, sum.base)}, bytes, sum.offset};
}

/// A word of it. The first is the one that loads it.
Id ValueSelector::vector(const VectorLoad& load, std::int64_t word) {
  const auto aligned = [&](const Value& byte, std::int64_t bytes, std::int64_t index) {
    return code_.add({Opcode::word, Kind::i32, {code_.add(access(load.tensor, load.row, byte, bytes, false))}, index});
  };
  if (context_.memory[load.tensor].bare_row_bytes) return word_of_any_row(load, word);
  if (load.words.empty()) return aligned(load.base + load.offset, load.bytes, word);
  const Value& next = load.words[std::min(word + 1, std::ssize(load.words) - 1)];
  return code_.add({Opcode::realign,
                    Kind::i32,
                    {aligned(load.words[word], 4, 0), aligned(next, 4, 0), (*this)(load.base + load.offset)}});
}

ByteOf ValueSelector::place_of(const Value& load) {
  const Vectors::Element where = vectors_.elements.at(load);
  return {vector(vectors_.loads[where.vector], where.byte / 4), where.byte % 4};
}

Id ValueSelector::element(const Value& load) {
  const Type type = loaded_type(load).value();
  const Vectors::Element where = vectors_.elements.at(load);
  const VectorLoad& enclosing = vectors_.loads[where.vector];
  const auto [word, byte] = place_of(load);
  const auto convert = [&](Id bits, std::string function) {
    return code_.add({Opcode::convert, kind_of(load), {bits}, 0, 0, std::move(function)});
  };
  if (type == Type::i64)
    return code_.add({Opcode::join_words, Kind::i64, {word, vector(enclosing, where.byte / 4 + 1)}});
  if (type == Type::u32) return code_.add({Opcode::join_words, Kind::i64, {word, code_.constant(0)}});
  if (size_of(type) == 4) return type == Type::f32 ? code_.add({Opcode::from_bits, Kind::f32, {word}}) : word;
  // The compiler would shift and mask.
  const ByteOf zero{code_.constant(0)};
  if (type == Type::u8 && (byte == 1 || byte == 2)) return code_.pick({{word, byte}, zero, zero, zero});
  const Id low = byte == 0 ? word : code_.add({Opcode::word_shift_right, Kind::i32, {word}, 8 * byte});
  if (type == Type::f16) return convert(low, "from_half");
  const bool is_alone = byte + size_of(type) == 4 || (enclosing.words.empty() && enclosing.bytes == size_of(type));
  return is_alone && range_of(type).low == 0 ? low : convert(low, std::string(name_of(type)));
}

/// The low bytes of an integer. One that is only moved, or shifted by whole bytes, is not unpacked.
std::vector<ByteOf> ValueSelector::bytes_of(const Value& value, std::int64_t count) {
  std::int64_t held = count;
  ByteOf lowest;
  if (const std::optional<Type> type = loaded_type(value); type && (size_of(*type) >= count || value->range.low >= 0)) {
    lowest = place_of(value);
    held = std::min(count, size_of(*type));
  } else if (is_native(value, Opcode::half)) {
    // A negative low half has borrowed from the high one.
    const bool repays = value->dx == 1 && value->range.low < 0;
    lowest = {(*this)(repays ? pairs::add(value[0], 0x8000) : value[0]), 2 * value->dx};
    if (count == 1 && is_native(value[0], Opcode::permute) && !repays)
      lowest = {(*this)(value[0][0]), value[0]->dx >> (8 * value->dx) & 3};
  } else if (value->op == Op::divide && (value[1] == 1 << 8 || value[1] == 1 << 16) && !value[0]->is_wide()) {
    lowest = {(*this)(value[0]), value[1] == 1 << 8 ? 1 : 2};
  } else if (const std::optional<Id> raised = rounded_into_low_bits(value)) {
    lowest = {code_.add({Opcode::bits_of, Kind::i32, {*raised}})};
  } else {
    lowest = {(*this)(value)};
  }
  std::vector<ByteOf> bytes;
  for (std::int64_t i = 0; i < count; ++i)
    bytes.push_back(i < held ? ByteOf{lowest.word, lowest.index + i} : ByteOf{code_.constant(0)});
  return bytes;
}

/// The elements that share a word.
Id ValueSelector::pack(std::span<const Value> elements, Type type) {
  if (type == Type::u8 &&
      std::ranges::any_of(elements, [](const Value& v) { return before_saturation(v).has_value(); })) {
    std::vector<Id> integers;
    for (const Value& value : elements) integers.push_back((*this)(before_saturation(value).value_or(value)));
    integers.resize(4, code_.constant(0));
    return code_.add({Opcode::pack_saturated, Kind::i32, std::move(integers)});
  }
  std::vector<ByteOf> bytes;
  for (const Value& value : elements) {
    if (type != Type::f16) {
      std::ranges::copy(bytes_of(value, size_of(type)), std::back_inserter(bytes));
      continue;
    }
    const Id real = (*this)(value->op == Op::round_to_half ? value[0] : value);
    const Id half = code_.add({Opcode::convert, Kind::i32, {real}, 0, 0, "to_half"});
    bytes.insert(bytes.end(), {{half, 0}, {half, 1}});
  }
  return code_.pick(std::move(bytes));
}

std::vector<Id> ValueSelector::words_of(std::span<const Value> elements, Type type) {
  std::vector<Id> words;
  if (size_of(type) < 4) {
    const std::size_t in_word = 4 / size_of(type);
    for (std::size_t first = 0; first < elements.size(); first += in_word)
      words.push_back(pack(elements.subspan(first, std::min(in_word, elements.size() - first)), type));
    return words;
  }
  for (const Value& value : elements) {
    words.push_back(type == Type::f32 ? code_.add({Opcode::bits_of, Kind::i32, {(*this)(value)}}) : (*this)(value));
    if (type != Type::i64) continue;
    words.push_back(
        code_.add({Opcode::shift_right, Kind::i32, {code_.add({Opcode::widen, Kind::i64, {words.back()}})}, 32}));
  }
  return words;
}

/// One instruction weighs two or four neighbouring bytes where they lie, which saves unpacking them.
std::optional<Id> ValueSelector::dot_of_loaded_bytes(const Value& sum) {
  std::map<std::pair<std::size_t, std::int64_t>, std::array<std::int64_t, 4>> weights;  // By vector and word.
  std::int64_t constant = 0;
  std::int64_t bytes = 0;
  const auto weigh = [&](const auto& self, const Value& value, std::int64_t weight, int depth) -> bool {
    if (value->is_constant()) return constant += weight * value->number, true;
    if (depth > kDeepestDot || bytes > 4 * kDeepestDot || weight <= 0 || weight > UINT16_MAX) return false;
    if (value->op == Op::add) return self(self, value[0], weight, depth + 1) && self(self, value[1], weight, depth + 1);
    if (value->op == Op::multiply)
      return value[1]->is_constant() && !value[1]->is_wide() &&
             self(self, value[0], weight * value[1]->number, depth + 1);
    if (loaded_type(value) != Type::u8) return false;
    const Vectors::Element where = vectors_.elements.at(value);
    ++bytes;
    return (weights[{where.vector, where.byte / 4}][where.byte % 4] += weight) <= UINT16_MAX;
  };
  if (sum->has_wide_arithmetic() || !weigh(weigh, sum, 1, 0)) return std::nullopt;

  struct Dot {
    Opcode opcode;
    std::pair<std::size_t, std::int64_t> word;
    std::int64_t weights;
  };
  std::vector<Dot> dots;
  for (const auto& [word, w] : weights) {
    if (std::ranges::max(w) <= UINT8_MAX) {
      dots.push_back({Opcode::dot_bytes, word, w[0] | w[1] << 8 | w[2] << 16 | w[3] << 24});
      continue;
    }
    if (w[0] + w[1] > 0) dots.push_back({Opcode::dot_low_bytes, word, w[0] | w[1] << 16});
    if (w[2] + w[3] > 0) dots.push_back({Opcode::dot_high_bytes, word, w[2] | w[3] << 16});
  }
  if (std::ssize(dots) >= bytes) return std::nullopt;
  const auto bits = [&](std::int64_t number) { return code_.constant(static_cast<std::int32_t>(number)); };
  Id total = bits(constant);
  for (const Dot& dot : dots)
    total = code_.add(
        {dot.opcode, Kind::i32, {bits(dot.weights), vector(vectors_.loads[dot.word.first], dot.word.second), total}});
  return total;
}

}  // namespace pipeline_runtime::cuda
