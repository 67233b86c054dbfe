// What a primitive is written with. Its header has a function for each launch, which takes a struct of its operands:
// tensors as Input or Output, numbers as Number, and constants as static members.
#pragma once

#include "access.cuh"
#include "arithmetic.cuh"
#include "timer.cuh"

enum class f16 : u16 {};

DEVICE f32 as_f32(f32 x) { return x; }
DEVICE f32 as_f32(f16 x) { return from_half(u16(x)); }

/// A tensor, by the rows of its Layout. They start on multiples of 16 bytes, and their padding holds anything.
template <class T, i32 kRowCount, i32 kColumnCount>
struct Input : View {
  using Element = T;
  static constexpr i32 kRows = kRowCount, kColumns = kColumnCount;

  DEVICE T operator()(i32 row, i32 column) const {
    const u8* address = at(row, i64(column) * sizeof(T));
    if constexpr (sizeof(T) == 2) return T(read_global<u16>(address));
    if constexpr (sizeof(T) != 2) return read_global<T>(address);
  }
  /// Its first element, so that a tensor can stand for a Number.
  DEVICE T operator()() const { return (*this)(0, 0); }
  /// From a column whose offset is a multiple of kBytes.
  template <int kBytes>
  DEVICE Vector<kBytes> vector(i32 row, i32 column) const {
    return load<kBytes>(at(row, i64(column) * sizeof(T)));
  }
};

template <class T, i32 kRowCount, i32 kColumnCount>
struct Output : View {
  using Element = T;
  static constexpr i32 kRows = kRowCount, kColumns = kColumnCount;

  /// `As` may be wider than an element, as u64 or Aligned<16> is, where the address is aligned for it.
  template <class As = T>
  DEVICE As get(i32 row, i32 column) const {
    return *in_global_memory<As>(at(row, i64(column) * sizeof(T)), false);
  }
  DEVICE T operator()(i32 row, i32 column) const { return get(row, column); }
  /// For writing, and for atomics.
  template <class As = T>
  DEVICE As& slot(i32 row, i32 column) const {
    return *in_global_memory<As>(at(row, i64(column) * sizeof(T)), true);
  }
};

template <class T>
struct Number {
  T value;

  DEVICE T operator()() const { return value; }
};

/// The block's shared memory. Its launch must ask for that many bytes.
template <class T>
DEVICE T& shared_as() {
  return *reinterpret_cast<T*>(shared_memory<sizeof(T)>());
}

/// The top bit of each byte that is not 0.
DEVICE u32 nonzero_bytes(u32 word) { return (((word & 0x7F7F7F7F) + 0x7F7F7F7F) | word) & 0x80808080; }
/// The four, side by side.
DEVICE u32 top_bits_of_bytes(u32 word) { return (word & 0x80808080) * 0x204081 >> 28; }

DEVICE u32 lanes_before() { return (1U << lane_index()) - 1; }

/// Every lane gets the result.
template <class T, class Combine>
DEVICE T reduce_in_warp(T value, Combine combine) {
#pragma unroll
  for (u32 bit = kWarpSize / 2; bit > 0; bit /= 2) value = combine(value, shuffle_from(lane_index() ^ bit, value));
  return value;
}

/// The sum over this lane and those before it.
DEVICE i32 scan_in_warp(i32 value) {
#pragma unroll
  for (u32 step = 1; step < kWarpSize; step *= 2) {
    const i32 before = shuffle_from((lane_index() - step) % kWarpSize, value);
    if (lane_index() >= step) value += before;
  }
  return value;
}

struct Scan {
  i32 before;  ///< The sum over the threads before this one.
  i32 total;
};

/// `totals` is shared memory, which may be used again after the next barrier.
template <int kThreads>
DEVICE Scan scan_in_block(i32 value, i32 (&totals)[kThreads / kWarpSize]) {
  const i32 in_warp = scan_in_warp(value);
  if (lane_index() == kWarpSize - 1) totals[thread_index() / kWarpSize] = in_warp;
  sync_block();
  const i32 own = lane_index() < kThreads / kWarpSize ? totals[lane_index()] : 0;
  const i32 warps = scan_in_warp(own);
  return {shuffle_from(thread_index() / kWarpSize, warps - own) + in_warp - value, shuffle_from(kWarpSize - 1, warps)};
}
