// The loops that instructions run. Each function picks the one for its types, and for this CPU.
//
// Lanes compute in u8, i16, u16, i32, i64 or f32. Integers wrap, so sums and products are right if they fit.
#pragma once

#include <cstdint>

#include "platform/cpu/bytecode.hpp"

namespace pipeline_runtime::cpu {

/// The most terms that one weighted_sum takes, and the most products that one fma_chain does.
inline constexpr std::size_t kMaxTerms = 4;
inline constexpr std::size_t kMaxGatheredWords = 4;
/// The numbers of results that load_span can have.
inline constexpr std::array<std::int64_t, 6> kSpanElements = {1, 2, 3, 4, 6, 8};
/// The greatest bound, of either sign, that round_between takes.
inline constexpr std::int64_t kMaxRounded = 1 << 22;

// arithmetic.cpp

/// Lane by lane, on operands of one type. A condition is an integer of that size.
Operation arithmetic(Op op, Type type);
/// Op::min or Op::max of floats, where the second is no NaN, nor a zero that the other zero would beat.
Operation bound(Op op);
/// `fma(t, b - a, a)`. Operands: t, a and b.
Operation interpolate();
/// `a * v + b * w` of floats, each step rounded; or as i32, where a and b are u8.
Operation add_products(Type type);
/// The upper half of the product of two u16.
Operation multiply_high();

// reductions.cpp. In `extreme`, `dot` and `weighted_sum`, only the first operand may be uniform unless all are.

/// Op::min or Op::max of 3, 5 or 9 operands.
Operation extreme(Op op, Type type, std::size_t count);
/// An fma chain from the first operand over `count` products. All first factors come before the second ones.
Operation fma_chain(std::size_t count);
/// An fma chain from the first operand over `count` more, whose weights' bits are the numbers.
Operation dot(std::size_t count);

// sums.cpp

/// The total has at least 16 bits and as many as the terms, and has 64 only if they do.
struct SumLoop {
  Type term;
  Type total;
  std::size_t count;
  bool in_pairs = false;  ///< Each term is the sum of two operands. All first halves come before the second halves.
  bool to_bytes = false;  ///< The total, which is u16 or i32, is then rescaled to u8.
  bool has_short_weights = false;  ///< Each fits in i16.
};
/// The first operand plus each term times its number. After kMaxTerms of those come the numbers of a rescale.
Operation weighted_sum(const SumLoop& loop);

// medians.cpp. The side is 3 or 5, and the type is an integer.

/// Sorts as many operands as the side into as many results.
Operation sort_column(Type type, std::size_t side);
/// The median of a square, from the results of sort_column. It reads `side - 1` lanes beyond each lane.
Operation median_of_columns(Type type, std::size_t side);

// conversions.cpp

/// As a cast does it. With the same type, a copy.
Operation convert(Type from, Type to);
/// Shifts right, clamps and narrows. Numbers: the shift, the least result and the greatest.
Operation rescale(Type from, Type to);
/// Op::to_i32, clamped. Numbers: the least result and the greatest.
Operation round_between(Type to, Range bounds);

// fields.cpp. A field is an element in a gathered word. Numbers: the mask, and each word's shift.

/// As i32 or f32.
Operation extract(Type to);
/// As `interpolate`, between two fields. Operands: their words, and t.
Operation interpolate_fields();
/// `a * v + b * w` of two fields, as i32 or f32. Operands: their words, v and w.
Operation mix_fields(Type type);

// control.cpp

/// Op::constant, Op::parameter, Op::coordinate or Op::counter. Numbers: its own, or the counter's level.
Operation leaf(Op op, Type type);
/// Jumps back until it has been reached often enough. Numbers: where to, how often, and the loop's level.
Operation repeat();
/// Numbers: where to.
Operation jump();
/// Numbers: where to.
Operation jump_if_first_row();
/// Jumps unless every lane of an i32 or f32 lies between two bounds. Numbers: where to, the least and the greatest.
Operation jump_if_outside(Type type);

// memory.cpp and gather.cpp. The first number is the tensor.

/// Deals a row's consecutive elements out to its results, through a border. Operands: the row, and the first
/// lane's column less x times the stride. Further numbers: the tensor's columns, its channels, and the border.
Operation load_span(Type type, std::int64_t results);
/// Loads 1, 2 or 4 words for each lane. Operands: a row and an index, which is i32 unless one word is loaded from a
/// uniform row. Further numbers: the bytes for each step of the index, whether a word may stick out of its row, and
/// then each word's distance in rows and in bytes.
Operation gather(std::int64_t word_size, std::size_t words, bool has_uniform_row, Type index);
/// Operands: the row, and then each interleaved channel, in the tensor's type.
Operation store(Type type, std::int64_t channels);

// scatter.cpp. Operands: the slot, the condition as i32, and the value. Numbers: the tensor.

/// The slot is i32, and the value f32 or i64.
Operation scatter(Type type, Combine combine, bool is_private);
/// Into one private slot, on a uniform condition.
Operation scatter_total(Type value, Combine combine);
/// Adds a uniform i64 to private slots, on a uniform condition.
Operation count_slots(Type slot);

}  // namespace pipeline_runtime::cpu
