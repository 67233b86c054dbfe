// Host twins of platform/cuda/kernels/intrinsics.cuh, written from the PTX manual. They share no code with the CPU back
// end.
#pragma once

#include "lane.hpp"

#define DEVICE inline
#define TABLE static const
#define KERNEL(name, threads, Arguments)                                     \
  static void name##_body(const Arguments& arguments);                       \
  static void name##_run(const standin::Lane* given, const void* argument) { \
    lane = given;                                                            \
    name##_body(*static_cast<const Arguments*>(argument));                   \
  }                                                                          \
  extern "C" const standin::Entry name = {name##_run, sizeof(Arguments)};    \
  static void name##_body(const Arguments& arguments)
#define PRIMITIVE_KERNEL(name, threads, Arguments)         \
  static const bool name##_is_noted = is_primitive = true; \
  KERNEL(name, threads, Arguments)

using u8 = unsigned char;
using i8 = signed char;
using u16 = unsigned short;
using i16 = short;
using u32 = unsigned;
using i32 = int;
using u64 = unsigned long long;
using i64 = long long;
using f32 = float;

extern "C" {
f32 fmaf(f32, f32, f32) noexcept;
f32 fmodf(f32, f32) noexcept;
f32 powf(f32, f32) noexcept;
f32 atan2f(f32, f32) noexcept;
f32 nextafterf(f32, f32) noexcept;
f32 ldexpf(f32, int) noexcept;
f32 fabsf(f32) noexcept, floorf(f32) noexcept, rintf(f32) noexcept, sqrtf(f32) noexcept, expf(f32) noexcept;
f32 logf(f32) noexcept, tanhf(f32) noexcept, sinf(f32) noexcept, cosf(f32) noexcept;
}

static const standin::Lane* lane;
static bool is_primitive;

DEVICE u32 thread_index() { return lane->thread; }
/// It is a shuffle, and hangs a GPU unless all lanes call it. Only a primitive can get that wrong, so only those pay.
DEVICE u32 warp_index() {
  if (is_primitive) lane->exchange(0);
  return lane->thread / 32;
}
DEVICE u32 block_index() { return lane->block; }
DEVICE u32 block_count() { return lane->blocks; }
DEVICE void sync_block() { lane->sync_block(false); }
DEVICE i32 count_in_block(bool holds) { return lane->sync_block(holds); }
DEVICE u64 nanoseconds() { return lane->nanoseconds(); }
DEVICE void write_time(u32 is_wanted, u64* stamp) {
  if (is_wanted != 0) *stamp = nanoseconds();
}

template <class T>
DEVICE T shuffle_from(u32 source, T value) {
  u64 bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  const u64* given = lane->exchange(bits);
  if (source < 32) bits = given[source];
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

template <int kDelta, class T>
DEVICE T shuffle(T value) {
  return shuffle_from(lane->thread % 32 + kDelta, value);
}

DEVICE u32 lanes_where(bool holds) {
  const u64* given = lane->exchange(holds);
  u32 bits = 0;
  for (u32 source = 0; source < 32; ++source) bits |= u32(given[source]) << source;
  return bits;
}
DEVICE bool all_lanes(bool holds) { return lanes_where(!holds) == 0; }
DEVICE u32 least_in_warp(u32 value) {
  const u64* given = lane->exchange(value);
  for (u32 source = 0; source < 32; ++source) value = given[source] < value ? u32(given[source]) : value;
  return value;
}
DEVICE void sync_warp() { lane->exchange(0); }

DEVICE u32 lanes_with_same(u32 value) {
  const u64* given = lane->exchange(value);
  u32 bits = 0;
  for (u32 source = 0; source < 32; ++source) bits |= u32(given[source] == value) << source;
  return bits;
}
DEVICE i32 sum_in_warp(i32 value) {
  const u64* given = lane->exchange(u32(value));
  u32 sum = 0;
  for (u32 source = 0; source < 32; ++source) sum += u32(given[source]);
  return i32(sum);
}

DEVICE i32 count_bits(u32 bits) { return __builtin_popcount(bits); }
DEVICE i32 leading_zeros(u32 bits) { return bits == 0 ? 32 : __builtin_clz(bits); }
DEVICE i32 trailing_zeros(u32 bits) { return bits == 0 ? 32 : __builtin_ctz(bits); }

static const u8* shared_start;
static u32 shared_bytes;

/// Blocks run one after another.
template <u32 kBytes>
DEVICE u8* shared_memory() {
  alignas(16) static u8 bytes[kBytes];
  if (kBytes > lane->shared_bytes)
    lane->check_access(bytes, 1, false);  // The launch asked for too few, so this faults.
  shared_start = bytes;
  shared_bytes = kBytes;
  return bytes;
}

DEVICE u8* held_in_register(u8* shared) { return shared; }

template <class T>
DEVICE T* in_shared_memory(const u8* address) {
  const u64 offset = address - shared_start;
  if (offset % sizeof(T) != 0 || offset >= shared_bytes || offset + sizeof(T) > shared_bytes)
    lane->check_access(address, sizeof(T), false);  // It lies in no allocation, so this faults.
  return reinterpret_cast<T*>(const_cast<u8*>(address));
}

template <class T>
DEVICE T read_shared_vector(const u8* address) {
  return *in_shared_memory<T>(address);
}

DEVICE void prefetch_global(const u8*) {}

template <class T>
DEVICE T read_global(const u8* address) {
  lane->check_access(address, sizeof(T), false);
  T value;
  __builtin_memcpy(&value, address, sizeof value);
  return value;
}

DEVICE u32 read_global_if(u32 is_wanted, const u8* address) { return is_wanted != 0 ? read_global<u32>(address) : 0; }

template <class T>
DEVICE T* in_global_memory(u8* address, bool is_write) {
  lane->check_access(address, sizeof(T), is_write);
  return reinterpret_cast<T*>(address);
}

template <int kBytes>
DEVICE void write_global(u32 is_wanted, u8* address, const u32* words) {
  if (is_wanted == 0) return;
  lane->check_access(address, kBytes, true);
  __builtin_memcpy(address, words, kBytes);
}

DEVICE u8* skip_rows(u8* start, u32 rows, u32 pitch) { return start + u64(rows) * pitch; }
DEVICE u8* skip_rows_tersely(u8* start, u32 rows, u32 pitch) { return skip_rows(start, rows, pitch); }

template <class T>
DEVICE void atomic_add(T* slot, T value) {
  lane->note_write(slot, sizeof(T));
  *slot += value;
}

template <class T>
DEVICE void atomic_max(T* slot, T value) {
  lane->note_write(slot, sizeof(T));
  *slot = *slot > value ? *slot : value;
}

template <class T>
DEVICE T exchange_in(T* slot, T value) {
  const T old = *slot;
  *slot = value;
  return old;
}
template <class T>
DEVICE T fetch_add(T* slot, T value) {
  return exchange_in(slot, T(*slot + value));
}
template <class T>
DEVICE T fetch_min(T* slot, T value) {
  return exchange_in(slot, *slot < value ? *slot : value);
}
template <class T>
DEVICE T fetch_max(T* slot, T value) {
  return exchange_in(slot, *slot > value ? *slot : value);
}
template <class T>
DEVICE T fetch_or(T* slot, T value) {
  return exchange_in(slot, T(*slot | value));
}

DEVICE u32 atomic_count(u32* count, u32 last) {
  lane->note_write(count, sizeof(u32));
  const u32 old = *count;
  *count = old >= last ? 0 : old + 1;
  return old;
}

DEVICE i32 load_relaxed(const i32* slot) { return *slot; }

DEVICE u32 permute(u32 low, u32 high, u32 selector) {
  u32 result = 0;
  for (u32 i = 0; i < 4; ++i) result |= u32((u64(high) << 32 | low) >> (selector >> 4 * i & 7) * 8 & 255) << 8 * i;
  return result;
}

DEVICE u32 realign(u32 low, u32 high, u32 byte) { return u32((u64(high) << 32 | low) >> byte % 4 * 8); }

DEVICE u32 pack_saturated(i32 a, i32 b, i32 c, i32 d) {
  const auto byte = [](i32 x) { return u32(x < 0 ? 0 : x > 255 ? 255 : x); };
  return byte(a) | byte(b) << 8 | byte(c) << 16 | byte(d) << 24;
}

DEVICE i32 dot_bytes(u32 a, u32 b, u32 sum) {
  for (u32 shift = 0; shift < 32; shift += 8) sum += (a >> shift & 255) * (b >> shift & 255);
  return sum;
}
DEVICE i32 dot_low_bytes(u32 a, u32 b, u32 sum) { return sum + (a & 65535) * (b & 255) + (a >> 16) * (b >> 8 & 255); }
DEVICE i32 dot_high_bytes(u32 a, u32 b, u32 sum) { return dot_low_bytes(a, b >> 16, sum); }
DEVICE i32 dot_signed_bytes(u32 a, u32 b, u32 sum) { return sum + (a & 65535) * i8(b) + (a >> 16) * i8(b >> 8); }

/// As f16 numbers: NaN, and any that is negative, would show as a wrong order.
template <class Operation>
DEVICE u32 on_pairs(u32 a, u32 b, Operation operation) {
  const auto order = [](u32 half) { return half > 0x7C00 ? -i32(half) : i32(half); };
  const auto on_halves = [&](u32 x, u32 y) { return operation(x, y, order(x) < order(y)) & 65535; };
  return on_halves(a & 65535, b & 65535) | on_halves(a >> 16, b >> 16) << 16;
}
DEVICE u32 less_in_pairs(u32 a, u32 b) {
  return on_pairs(a, b, [](u32, u32, bool less) { return less ? ~0U : 0; });
}
DEVICE u32 equal_in_pairs(u32 a, u32 b) {
  return on_pairs(a, b, [](u32 x, u32 y, bool) { return x == y ? ~0U : 0; });
}
DEVICE u32 least_of_pairs(u32 a, u32 b) {
  return on_pairs(a, b, [](u32 x, u32 y, bool less) { return less ? x : y; });
}
DEVICE u32 greatest_of_pairs(u32 a, u32 b) {
  return on_pairs(a, b, [](u32 x, u32 y, bool less) { return less ? y : x; });
}

DEVICE f32 rough_reciprocal(f32 x) { return 1 / x; }

/// The sum's rounding error is exact, by Knuth's two-sum.
DEVICE f32 add_rounding_down(f32 a, f32 b) {
  const f32 sum = a + b;
  const f32 part = sum - a;
  return (a - (sum - part)) + (b - part) < 0 ? nextafterf(sum, -__builtin_inff()) : sum;
}

DEVICE f32 rounded_root(i64 integer) { return f32(__builtin_sqrt(double(integer))); }

DEVICE i32 bits_of(f32 x) { return __builtin_bit_cast(i32, x); }
DEVICE f32 from_bits(u32 bits) { return __builtin_bit_cast(f32, bits); }
DEVICE f32 least(f32 a, f32 b) { return b != b || a < b || (a == b && bits_of(a) < 0) ? a : b; }
DEVICE f32 greatest(f32 a, f32 b) { return b != b || a > b || (a == b && bits_of(a) >= 0) ? a : b; }

DEVICE i64 saturate(f32 integer, i64 low, i64 high) {
  return integer != integer ? 0 : integer <= f32(low) ? low : integer >= f32(high) ? high : i64(integer);
}
DEVICE i32 to_i32(f32 x) { return i32(saturate(rintf(x), -2147483648LL, 2147483647LL)); }
DEVICE i32 floor_to_i32(f32 x) { return to_i32(floorf(x)); }
DEVICE u32 to_u32(f32 x) { return u32(saturate(rintf(x), 0, 4294967295LL)); }

DEVICE u16 to_half(f32 x) {
  const u16 sign = bits_of(x) < 0 ? 0x8000 : 0;
  if (x != x) return 0x7FFF;
  if (fabsf(x) >= 65520) return sign | 0x7C00;
  const int stored = (bits_of(x) >> 23 & 255) - 127;
  const int exponent = stored < -14 ? -14 : stored;
  return u16(sign + (exponent + 14) * 1024 + int(rintf(ldexpf(fabsf(x), 10 - exponent))));
}

DEVICE f32 from_half(u16 half) {
  const int exponent = half >> 10 & 31;
  const int digits = half & 1023;
  const f32 size = exponent == 31 ? from_bits(0x7F800000U + digits)
                                  : ldexpf(f32(digits + (exponent > 0 ? 1024 : 0)), (exponent > 0 ? exponent : 1) - 25);
  return half >= 0x8000 ? -size : size;
}
