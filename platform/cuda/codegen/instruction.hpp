// The generator's lower level: the instructions of one device function, in the order in which they run.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace pipeline_runtime::cuda {

// Name, operands (-1 for any number), about how many of the GPU's instructions it takes, and its text. There $0 is an
// operand, $* all that are not named, $a and $b the numbers, $x the first in hexadecimal, $s the word and $t the type.
// One that takes none has no variable of its own. A pair is two 16-bit numbers in a word.
// clang-format off
#define PIPELINE_RUNTIME_OPCODES(X) \
  X(literal, 0, 0, "$s") \
  X(parameter, 0, 0, "$s(parameter[$a])") \
  X(weight, 1, 1, "kWeights$a[$0]") \
  X(widen, 1, 0, "i64($0)") \
  X(add, 2, 1, "$0 + $1") \
  X(subtract, 2, 1, "$0 - $1") \
  X(multiply, 2, 1, "$0 * $1") \
  X(fma, 3, 1, "fmaf($0, $1, $2)") \
  X(add_rounding_down, 2, 1, "add_rounding_down($0, $1)") \
  X(divide, 2, 12, "divide($0, $1)") \
  X(quick_divide, 2, 5, "quick_divide($0, $1)") \
  X(is_quotient, 2, 2, "is_quotient($0, $1)") \
  X(divide_unsigned, 2, 3, "$s($0) / $s($1)") \
  X(remainder_unsigned, 2, 4, "$s($0) % $s($1)") \
  X(floor_divide, 2, 7, "floor_divide<$s>($0, $1)") \
  X(floor_remainder, 2, 7, "floor_remainder<$s>($0, $1)") \
  X(shift_right, 1, 1, "$0 >> $a") \
  X(bit_and, 2, 1, "$0 & $1") \
  X(bit_or, 2, 1, "$0 | $1") \
  X(bit_xor, 2, 1, "$0 ^ $1") \
  X(abs, 1, 1, "$s($0)") \
  X(min, 2, 1, "least$s($0, $1)") \
  X(max, 2, 1, "greatest$s($0, $1)") \
  X(less, 2, 1, "$0 < $1") \
  X(less_equal, 2, 1, "$0 <= $1") \
  X(less_equal_unsigned, 2, 1, "u32($0) <= u32($1)") \
  X(equal, 2, 1, "$0 == $1") \
  X(select, 3, 1, "$0 ? $1 : $2") \
  X(convert, 1, 1, "$s($0)") \
  X(bits_of, 1, 0, "bits_of($0)") \
  X(from_bits, 1, 0, "from_bits($0)") \
  X(function, -1, 24, "$s($*)") \
  X(word_add, 2, 1, "u32($0) + u32($1)") \
  X(word_subtract, 2, 1, "u32($0) - u32($1)") \
  X(word_multiply, 2, 1, "u32($0) * u32($1)") \
  X(word_shift_right, 1, 1, "u32($0) >> $a") \
  X(blend, 3, 1, "blend($0, $1, $2)") \
  X(permute, 2, 1, "permute($0, $1, $x)") \
  X(realign, 3, 1, "realign($0, $1, $2)") \
  X(pack_saturated, 4, 2, "pack_saturated($*)") \
  X(pair_min, 2, 1, "least_of_pairs($0, $1)") \
  X(pair_max, 2, 1, "greatest_of_pairs($0, $1)") \
  X(pair_less, 2, 1, "less_in_pairs($0, $1)") \
  X(pair_equal, 2, 1, "equal_in_pairs($0, $1)") \
  X(dot_bytes, 3, 1, "dot_bytes($0, $1, $2)") \
  X(dot_low_bytes, 3, 1, "dot_low_bytes($0, $1, $2)") \
  X(dot_high_bytes, 3, 1, "dot_high_bytes($0, $1, $2)") \
  X(dot_signed_bytes, 3, 1, "dot_signed_bytes($0, $1, $2)") \
  X(shuffle, 1, 1, "shuffle<$a, $t>($0)") \
  X(all_lanes, 1, 1, "all_lanes($0)") \
  X(address, 2, 1, "view[$a].$s($0, $1)") \
  X(below, 1, 1, "view[$a].below($0, $b)") \
  X(low_bits, 1, 0, "low_bits($0)") \
  X(round_down, 1, 1, "round_down<$a>($0)") \
  X(splits_words, 0, 1, "splits_words(view[$a])") \
  X(load, 1, 1, "load<$a>($0 + $b)") \
  X(load_word_if, 2, 1, "load_word_if($0 + $b, $1)") \
  X(load_shared, 1, 1, "read_shared<$a>(shared + $0 + $b)") \
  X(word, 1, 0, "i32($0.word[$a])") \
  X(join_words, 2, 0, "i64(u64(u32($1)) << 32 | u32($0))") \
  X(slot, 1, 1, "reinterpret_cast<$s*>(view[$a].data) + $0") \
  X(shared_slot, 1, 1, "reinterpret_cast<$s*>(shared + $a) + $0") \
  /* These stand for a choice of bytes, and exist only in formulas. */ \
  X(half, 1, 0, "") \
  X(join_halves, 2, 0, "") \
  X(join_bytes, 4, 0, "") \
  X(carried, 0, 0, "") \
  /* From here on, one that is written twice runs twice. */ \
  X(read, 1, 0, "$0") \
  X(variable, 1, 0, "$0") \
  /* From here on, they give no value. */ \
  X(store, -1, 1, "store<$a>($0, $1 + $b, words_of($*));") \
  X(store_staged, -1, 10, "$s(stage<$b>($0, view[$a], $1, at.run, shared + $2, words_of($*)));") \
  X(store_shared, -1, 1, "store_shared<$a>($0, shared + $1 + $b, words_of($*));") \
  X(prefetch, 1, 2, "view[$a].prefetch($0, $b);") \
  X(scatter, 2, 1, "$s::into($0, $1);") \
  X(scatter_if, 3, 1, "if ($2) $s::into($0, $1);") \
  X(scatter_as_warp, 2, 12, "scatter_as_warp<$s>($0, $1);") \
  X(flush, 2, 0, "flush<$s, kThreads>($0, $1, $a);") \
  /* From here on, nothing moves across them. */ \
  X(assign, 2, 0, "$0 = $1;") \
  X(loop, 0, 0, "#pragma unroll $s\nfor (i32 step$b = 0; step$b < $a; ++step$b) {") \
  X(walk, 0, 0, "#pragma unroll 1\nfor (i32 y = at.y - $a; y < at.end; ++y) {") \
  X(branch, 1, 1, "if ($0) {") \
  X(otherwise, 0, 0, "} else {") \
  X(end, 0, 0, "}")
// clang-format on

enum class Opcode : std::uint8_t {
#define PIPELINE_RUNTIME_NAME(name, operands, cost, text) name,
  PIPELINE_RUNTIME_OPCODES(PIPELINE_RUNTIME_NAME)
#undef PIPELINE_RUNTIME_NAME
};

constexpr bool is_load(Opcode opcode) { return opcode >= Opcode::load && opcode <= Opcode::load_shared; }
constexpr bool is_pure(Opcode opcode) { return opcode < Opcode::read; }
constexpr bool is_statement(Opcode opcode) { return opcode >= Opcode::store; }
constexpr bool is_barrier(Opcode opcode) { return opcode >= Opcode::assign; }

/// A vector's or an address's type is left to the compiler.
enum class Kind : std::uint8_t { other, boolean, i32, i64, f32 };

/// An instruction's place in Code::instructions, which also stands for its result.
using Id = std::int32_t;

struct Instruction {
  Opcode opcode = Opcode::literal;
  Kind kind = Kind::other;
  std::vector<Id> operands;
  std::int64_t a = 0;
  std::int64_t b = 0;
  std::string word;

  bool operator==(const Instruction&) const = default;
};

struct Code {
  std::vector<Instruction> instructions;
  std::vector<Id> order;  ///< Of those that run.
};

/// Throws a logic_error unless each instruction has its operands, and finds them computed in a block that is still
/// open.
void check(const Code& code);

/// How many of the GPU's instructions a thread runs: the usual side of a branch, each step of a loop, and one of a
/// walk.
double count_instructions(const Code& code);

/// The most words that are computed and still to be used at one time, if the instructions run in their order.
int count_live_words(const Code& code);

/// As statements of CUDA C++.
std::string print(const Code& code, std::size_t indent);

}  // namespace pipeline_runtime::cuda
