// Single operations, and conversions by magic numbers: between 2^23 and 2^24 a float's low bits are an integer, so
// an addition converts. The GPU's own conversions have an eighth of that rate.
#include <bit>
#include <stdexcept>

#include "platform/cuda/codegen/pairs.hpp"
#include "platform/cuda/codegen/select_value.hpp"

namespace pipeline_runtime::cuda {
namespace {

constexpr float kMagic = 0x1p23F;
/// In the middle of that span, which leaves room for both signs.
constexpr float kSignedMagic = 0x1.8p23F;
constexpr float kLargestForMagic = 0x1p22F;

std::optional<Opcode> opcode_of(Op op) {
  switch (op) {
    case Op::add: return Opcode::add;
    case Op::subtract: return Opcode::subtract;
    case Op::multiply: return Opcode::multiply;
    case Op::divide: return Opcode::divide;
    case Op::fma: return Opcode::fma;
    case Op::less: return Opcode::less;
    case Op::less_equal: return Opcode::less_equal;
    case Op::equal: return Opcode::equal;
    case Op::both: return Opcode::bit_and;
    case Op::either: return Opcode::bit_or;
    case Op::select: return Opcode::select;
    case Op::bits_of: return Opcode::bits_of;
    case Op::from_bits: return Opcode::from_bits;
    default: return std::nullopt;
  }
}

std::pair<Opcode, const char*> function_of(Op op) {
  switch (op) {
    case Op::to_float: return {Opcode::convert, "f32"};
    case Op::to_i32: return {Opcode::convert, "to_i32"};
    case Op::to_u32: return {Opcode::convert, "to_u32"};
    case Op::floor: return {Opcode::convert, "floorf"};
    case Op::round: return {Opcode::convert, "rintf"};
    case Op::remainder: return {Opcode::function, "fmodf"};
    case Op::sqrt: return {Opcode::function, "sqrtf"};
    case Op::exp: return {Opcode::function, "expf"};
    case Op::log: return {Opcode::function, "logf"};
    case Op::pow: return {Opcode::function, "powf"};
    case Op::tanh: return {Opcode::function, "tanhf"};
    case Op::sin: return {Opcode::function, "sinf"};
    case Op::cos: return {Opcode::function, "cosf"};
    case Op::atan2: return {Opcode::function, "atan2f"};
    default: throw std::logic_error("an operation has no CUDA function");
  }
}

}  // namespace

Id ValueSelector::arithmetic(const Value& value, std::vector<Id> operands) {
  const Op op = value->op;
  const Kind kind = kind_of(value);
  const bool is_integer = !value->operands.back()->real;
  const bool is_wide = value->has_wide_arithmetic();
  if (is_integer && is_wide && op <= Op::equal) operands[0] = code_.add({Opcode::widen, Kind::i64, {operands[0]}});
  if (is_integer && (op == Op::divide || op == Op::remainder)) return integer_division(value, std::move(operands));
  if (op == Op::abs || op == Op::min || op == Op::max) {
    const std::string type = !is_integer ? "" : is_wide ? "<i64>" : "<i32>";
    if (op == Op::abs)
      return code_.add({Opcode::abs, kind, std::move(operands), 0, 0, is_integer ? "magnitude" + type : "fabsf"});
    return code_.add({op == Op::min ? Opcode::min : Opcode::max, kind, std::move(operands), 0, 0, type});
  }
  if (op == Op::round_to_half) {
    const Id half = code_.add({Opcode::convert, Kind::i32, std::move(operands), 0, 0, "to_half"});
    return code_.add({Opcode::convert, kind, {half}, 0, 0, "from_half"});
  }
  if (const std::optional<Opcode> opcode = opcode_of(op)) return code_.add({*opcode, kind, std::move(operands)});
  const auto [opcode, name] = function_of(op);
  return code_.add({opcode, kind, std::move(operands), 0, 0, name});
}

Id ValueSelector::integer_division(const Value& value, std::vector<Id> operands) {
  const bool divides = value->op == Op::divide;
  const bool is_wide = value->has_wide_arithmetic();
  const auto divisor = static_cast<std::uint64_t>(value[1]->range.low);
  if (value[1]->is_constant() && std::has_single_bit(divisor)) {
    if (divides) return code_.add({Opcode::shift_right, kind_of(value), {operands[0]}, std::countr_zero(divisor)});
    return code_.add({Opcode::bit_and, kind_of(value), {operands[0], code_.constant(value[1] - 1)}});
  }
  if (value[0]->range.low >= 0) {
    return code_.add({divides ? Opcode::divide_unsigned : Opcode::remainder_unsigned, kind_of(value),
                      std::move(operands), 0, 0, is_wide ? "u64" : "u32"});
  }
  return code_.add({divides ? Opcode::floor_divide : Opcode::floor_remainder, kind_of(value), std::move(operands), 0, 0,
                    is_wide ? "i64" : "i32"});
}

void ValueSelector::divide_together(const std::vector<Value>& roots) {
  std::map<int, std::vector<Value>> rounds;
  std::unordered_map<Value, int> rounds_before;
  for (const Value& value : values_of(roots)) {
    int round = 0;
    for (const Value& operand : value->operands) round = std::max(round, rounds_before.at(operand));
    if (value->op == Op::divide && value->real && (value[1]->varies & kVariesWithPosition) != 0 &&
        (value->varies & kVariesWithCounter) == 0)
      rounds[round++].push_back(value);
    rounds_before[value] = round;
  }
  for (const auto& [round, quotients] : rounds) {
    Id are_right = code_.named("true", Kind::boolean);
    std::vector<Id> kept;
    for (const Value& quotient : quotients) {
      const Id divisor = (*this)(quotient[1]);
      const Id quick = code_.add({Opcode::quick_divide, Kind::f32, {(*this)(quotient[0]), divisor}});
      const Id is_right = code_.add({Opcode::is_quotient, Kind::boolean, {quick, divisor}});
      are_right = code_.add({Opcode::bit_and, Kind::boolean, {are_right, is_right}});
      kept.push_back(code_.add({Opcode::variable, Kind::f32, {quick}}));
    }
    code_.add({Opcode::branch, Kind::other, {are_right}});
    code_.add({Opcode::otherwise});
    for (std::size_t i = 0; i < kept.size(); ++i)
      code_.add({Opcode::assign, Kind::other, {kept[i], (*this)(quotients[i])}});
    code_.add({Opcode::end});
    for (std::size_t i = 0; i < kept.size(); ++i)
      code_.remember(quotients[i], code_.add({Opcode::read, Kind::f32, {kept[i]}}));
  }
}

/// Of a float that is made from a narrow number in a word: picking its bytes can put 2^23 above them.
std::optional<Id> ValueSelector::plus_two_to_the_23(const Value& real) {
  if (real->op != Op::to_float || !real[0]->range.within(range_of(Type::u16))) return std::nullopt;
  const std::optional<Type> type = loaded_type(real[0]);
  if (type ? size_of(*type) > 2 : !is_native(real[0], Opcode::half)) return std::nullopt;
  const Id magic = code_.constant(std::bit_cast<std::int32_t>(kMagic));
  std::vector<ByteOf> bytes = bytes_of(real[0], type ? size_of(*type) : 2);
  while (bytes.size() < 4) bytes.push_back({magic, std::ssize(bytes)});
  return code_.add({Opcode::from_bits, Kind::f32, {code_.pick(std::move(bytes))}});
}

/// Of an integer that is rounded from a small float: that float plus kSignedMagic, rounded the same way.
std::optional<Id> ValueSelector::rounded_into_low_bits(const Value& integer) {
  if (integer->op != Op::to_i32 || !integer[0]->float_range.is_below(kLargestForMagic)) return std::nullopt;
  const bool rounds_down = integer[0]->op == Op::floor;
  return code_.add({rounds_down ? Opcode::add_rounding_down : Opcode::add,
                    Kind::f32,
                    {(*this)(rounds_down ? integer[0][0] : integer[0]), code_.constant(kSignedMagic)}});
}

std::optional<Id> ValueSelector::by_magic_number(const Value& value) {
  const auto subtract = [&](Id a, Id b) { return code_.add({Opcode::subtract, kind_of(value), {a, b}}); };
  if (const std::optional<Id> raised = plus_two_to_the_23(value)) return subtract(*raised, code_.constant(kMagic));
  if (value->op == Op::to_i32 && value[0]->op == Op::floor) {
    const std::optional<Id> raised = rounded_into_low_bits(value);
    if (!raised) return code_.add({Opcode::convert, Kind::i32, {(*this)(value[0][0])}, 0, 0, "floor_to_i32"});
    return subtract(code_.add({Opcode::bits_of, Kind::i32, {*raised}}),
                    code_.constant(std::bit_cast<std::int32_t>(kSignedMagic)));
  }
  if (value->op != Op::subtract || !value->real) return std::nullopt;
  if (is_fraction(*value)) {
    // Adding the floor's negative gives -0 the same fraction as subtracting its floor does.
    const std::optional<Id> raised = rounded_into_low_bits(make_node(Op::to_i32, {value[1]}));
    if (!raised) return std::nullopt;
    return code_.add({Opcode::add, Kind::f32, {(*this)(value[0]), subtract(code_.constant(kSignedMagic), *raised)}});
  }
  const std::optional<Id> first = plus_two_to_the_23(value[0]);
  const std::optional<Id> second = plus_two_to_the_23(value[1]);
  return first && second ? std::optional(subtract(*first, *second)) : std::nullopt;
}

}  // namespace pipeline_runtime::cuda
