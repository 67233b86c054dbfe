// What all loops are made of. Each is compiled twice on x86, for the baseline and for AVX2 with FMA, and picked at run
// time. NEON needs no choice.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include "platform/cpu/loops/operations.hpp"
#include "platform/cpu/machine.hpp"

namespace pipeline_runtime::cpu {

template <class Loop>
[[gnu::flatten]] void run_baseline(const Instruction& instruction, Machine& machine) {
  Loop{}(instruction, machine);
}

#if defined(__x86_64__)
template <class Loop>
[[gnu::flatten, gnu::target("avx2,fma")]] void run_avx2(const Instruction& instruction, Machine& machine) {
  Loop{}(instruction, machine);
}

inline bool has_avx2() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }
#endif

template <class Loop>
Operation vectorised(Loop /*stateless*/) {
#if defined(__x86_64__)
  if (has_avx2()) return run_avx2<Loop>;
#endif
  return run_baseline<Loop>;
}

/// Asks for a line that is needed soon. It may lie outside the tensor, since that is no fault.
inline void prefetch(const void* base, std::int64_t offset) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(base) + offset), 0, 2);
}

/// An operand's block of lanes, and the way to its next.
template <class T>
struct Cursor {
  Cursor(const Machine& machine, const Operand& operand)
      : block(machine.lanes_of<const T>(operand)), step(operand.is_uniform ? 0 : kBlock) {}

  const T* block;
  std::ptrdiff_t step;
};

/// An operand that is uniform only if the result is. A loop over many has no registers to spare for their steps.
template <class T>
struct Varying {};

template <class T>
struct Cursor<Varying<T>> {
  Cursor(const Machine& machine, const Operand& operand) : block(machine.lanes_of<const T>(operand)) {}

  const T* block;
  static constexpr std::ptrdiff_t step = kBlock;
};

template <class Result, class Function, class... T>
void for_each_block(Result* out, int blocks, Function function, Cursor<T>... in) {
  for (; blocks > 0; --blocks) {
#if !defined(__clang__)
#pragma GCC ivdep  // Only a loop's accumulator is both result and operand, and then lane for lane.
#endif
    for (int lane = 0; lane < kBlock; ++lane)
      out[lane] = static_cast<Result>(function(in.block[lane]...));  // NOLINT(bugprone-signed-char-misuse): it is an i8
    out += kBlock;
    ((in.block += in.step), ...);
  }
}

/// Sets each lane of the result to the function of that lane of the operands, which are of these types.
template <class Result, class... T, class Function>
void for_each_lane(const Instruction& instruction, Machine& machine, Function function) {
  const Operand& result = instruction.results[0];
  [&]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    for_each_block(machine.lanes_of<Result>(result), machine.blocks_of(result), function,
                   Cursor<T>(machine, instruction.operands[kIndex])...);
  }
  (std::index_sequence_for<T...>{});
}

/// The loop for a function that needs no numbers.
template <class Result, class... T, class Function>
Operation lane_by_lane(Function /*stateless*/) {
  return vectorised([](const Instruction& i, Machine& m) { for_each_lane<Result, T...>(i, m, Function{}); });
}

/// `T`, once for each index of a pack.
template <class T, std::size_t>
using Repeated = T;

template <class T>
using BitsOf = std::conditional_t<
    sizeof(T) == 1, std::uint8_t,
    std::conditional_t<sizeof(T) == 2, std::uint16_t, std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>>>;

/// Calls `visit` with an integer of this size, for a loop that does not mind its sign.
template <class Visitor>
Operation with_size(std::int64_t size, Visitor&& visit) {
  if (size <= 2) return size == 1 ? visit(std::uint8_t{}) : visit(std::uint16_t{});
  return size == 4 ? visit(std::int32_t{}) : visit(std::int64_t{});
}

template <class Visitor>
Operation with_integer_lanes(Type type, Visitor&& visit) {
  return type == Type::i16 ? visit(std::int16_t{}) : with_size(size_of(type), visit);
}

/// For what is never negative, and has at most 32 bits.
template <class Visitor>
Operation with_index_lanes(Type type, Visitor&& visit) {
  if (size_of(type) <= 2) return size_of(type) == 1 ? visit(std::uint8_t{}) : visit(std::uint16_t{});
  return visit(std::int32_t{});
}

template <class Visitor>
Operation with_lanes(Type type, Visitor&& visit) {
  return type == Type::f32 ? visit(float{}) : with_integer_lanes(type, visit);
}

/// Calls `visit` with the indices below `count`, which must be one of the choices.
template <std::size_t... kChoices, class Visitor>
Operation with_count(std::size_t count, Visitor&& visit) {
  Operation chosen = nullptr;
  ((chosen = count == kChoices ? visit(std::make_index_sequence<kChoices>{}) : chosen), ...);
  if (chosen == nullptr) throw std::logic_error("no loop takes this many operands");
  return chosen;
}

}  // namespace pipeline_runtime::cpu
