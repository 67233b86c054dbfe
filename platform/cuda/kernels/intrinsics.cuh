// All that is particular to a GPU. The tests replace this one header with host twins, and run the rest unchanged.
// NVRTC finds no system headers, and nothing here is newer than sm_87.
#pragma once

#define DEVICE __device__ __forceinline__
#define TABLE __constant__
// THREADS_PER_SM caps the registers. The compiler's options give it.
#define KERNEL(name, threads, Arguments)                                            \
  extern "C" __global__ void __launch_bounds__(threads, THREADS_PER_SM / (threads)) \
      name(const __grid_constant__ Arguments arguments)
#define PRIMITIVE_KERNEL(name, threads, Arguments) \
  extern "C" __global__ void __launch_bounds__(threads) name(const __grid_constant__ Arguments arguments)

using u8 = unsigned char;
using i8 = signed char;
using u16 = unsigned short;
using i16 = short;
using u32 = unsigned;
using i32 = int;
using u64 = unsigned long long;
using i64 = long long;
using f32 = float;

DEVICE u32 thread_index() { return threadIdx.x; }
/// By shuffle, which shows the compiler that the lanes agree. It otherwise adds a copy of each kernel for divergence.
DEVICE u32 warp_index() { return __shfl_sync(~0U, threadIdx.x / 32, 0); }
DEVICE u32 block_index() { return blockIdx.x; }
DEVICE u32 block_count() { return gridDim.x; }
DEVICE void sync_block() { __syncthreads(); }

DEVICE u64 nanoseconds() {
  u64 time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

/// Predicated. NVRTC 13.0 joins one thread's branch to a later test of the block's index, as in a kernel of one block,
/// and then shuffles before the warp has come together again.
DEVICE void write_time(u32 is_wanted, u64* stamp) {
  asm volatile(
      "{ .reg .pred p; .reg .u64 t; setp.ne.u32 p, %0, 0; @p mov.u64 t, %%globaltimer; @p st.global.u64 [%1], t; }" ::
          "r"(is_wanted),
      "l"(stamp));
}

/// The value in the lane `kDelta` further on; a lane's own where there is none.
template <int kDelta, class T>
DEVICE T shuffle(T value) {
  return kDelta < 0 ? __shfl_up_sync(~0U, value, -kDelta) : __shfl_down_sync(~0U, value, kDelta);
}

template <class T>
DEVICE T shuffle_from(u32 lane, T value) {
  return __shfl_sync(~0U, value, lane);
}

DEVICE bool all_lanes(bool holds) { return __all_sync(~0U, holds); }
/// A bit for each lane in which it holds.
DEVICE u32 lanes_where(bool holds) { return __ballot_sync(~0U, holds); }
DEVICE u32 least_in_warp(u32 value) {
#if __CUDA_ARCH__ < 800
  for (int bit = 16; bit > 0; bit /= 2) value = min(value, __shfl_xor_sync(~0U, value, bit));
  return value;
#else
  return __reduce_min_sync(~0U, value);
#endif
}
DEVICE void sync_warp() { __syncwarp(); }
/// A barrier that also counts the threads in which it holds.
DEVICE i32 count_in_block(bool holds) { return __syncthreads_count(holds); }

/// A bit for each lane that has this value.
DEVICE u32 lanes_with_same(u32 value) { return __match_any_sync(~0U, value); }
DEVICE i32 sum_in_warp(i32 value) {
#if __CUDA_ARCH__ < 800
  for (int bit = 16; bit > 0; bit /= 2) value += __shfl_xor_sync(~0U, value, bit);
  return value;
#else
  return __reduce_add_sync(~0U, value);
#endif
}

DEVICE i32 count_bits(u32 bits) { return __popc(bits); }
/// 32 for no bits.
DEVICE i32 leading_zeros(u32 bits) { return __clz(bits); }
DEVICE i32 trailing_zeros(u32 bits) { return __clz(__brev(bits)); }

/// The block's kBytes, which its launch asks for. It starts aligned for any vector.
template <u32 kBytes>
DEVICE u8* shared_memory() {
  extern __shared__ uint4 vectors[];
  return reinterpret_cast<u8*>(vectors);
}

/// On sm_90, each conditional store would otherwise fetch this address from a special register.
DEVICE u8* held_in_register(u8* shared) {
  u32 address = __cvta_generic_to_shared(shared);
  asm volatile("" : "+r"(address));
  return static_cast<u8*>(__cvta_shared_to_generic(address));
}

template <class T>
DEVICE T* in_shared_memory(const u8* address) {
  return reinterpret_cast<T*>(const_cast<u8*>(address));
}

/// As one of CUDA's own vector types. The compiler loads any other word by word, unless it can prove the alignment.
template <class T>
DEVICE T read_shared_vector(const u8* address) {
  if constexpr (sizeof(T) == 16) {
    const uint4 words = *in_shared_memory<uint4>(address);
    return {words.x, words.y, words.z, words.w};
  } else {
    const uint2 words = *in_shared_memory<uint2>(address);
    return {words.x, words.y};
  }
}

/// Into the L2 cache. No address faults.
DEVICE void prefetch_global(const u8* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

/// Through the read-only cache: no kernel writes a tensor that it reads.
template <class T>
DEVICE T read_global(const u8* address) {
  if constexpr (sizeof(T) == 16) {
    const uint4 words = __ldg(reinterpret_cast<const uint4*>(address));
    return {{words.x, words.y, words.z, words.w}};
  } else if constexpr (sizeof(T) == 8) {
    const uint2 words = __ldg(reinterpret_cast<const uint2*>(address));
    return {{words.x, words.y}};
  } else {
    return __ldg(reinterpret_cast<const T*>(address));
  }
}

/// For memory that the kernel may write too.
template <class T>
DEVICE T* in_global_memory(u8* address, bool /*is_write*/) {
  return reinterpret_cast<T*>(address);
}

#define IF_WANTED(instruction) "{ .reg .pred p; setp.ne.u32 p, %0, 0; @p " instruction "; }"

/// 0 where it is not wanted. Left undefined there, it would hold a register from the kernel's start.
DEVICE u32 read_global_if(u32 is_wanted, const u8* address) {
  u32 word = 0;
  asm("{ .reg .pred p; setp.ne.u32 p, %1, 0; @p ld.global.nc.u32 %0, [%2]; }"
      : "+r"(word)
      : "r"(is_wanted), "l"(address));
  return word;
}

/// Predicated, since a branch around each store would keep the compiler from scheduling across rows.
template <int kBytes>
DEVICE void write_global(u32 is_wanted, u8* address, const u32* words) {
  if constexpr (kBytes == 16) {
    asm volatile(IF_WANTED("st.global.v4.u32 [%1], {%2, %3, %4, %5}")::"r"(is_wanted), "l"(address), "r"(words[0]),
                 "r"(words[1]), "r"(words[2]), "r"(words[3]));
  } else if constexpr (kBytes == 8) {
    asm volatile(IF_WANTED("st.global.v2.u32 [%1], {%2, %3}")::"r"(is_wanted), "l"(address), "r"(words[0]),
                 "r"(words[1]));
  } else if constexpr (kBytes == 4) {
    asm volatile(IF_WANTED("st.global.u32 [%1], %2")::"r"(is_wanted), "l"(address), "r"(words[0]));
  } else if constexpr (kBytes == 2) {
    asm volatile(IF_WANTED("st.global.u16 [%1], %2")::"r"(is_wanted), "l"(address), "r"(words[0]));
  } else {
    asm volatile(IF_WANTED("st.global.u8 [%1], %2")::"r"(is_wanted), "l"(address), "r"(words[0]));
  }
}

/// `start + rows * pitch`. Left to itself, the compiler widens the factors first and takes five instructions.
DEVICE u8* skip_rows(u8* start, u32 rows, u32 pitch) {
  u8* address;
  asm("mad.wide.u32 %0, %1, %2, %3;" : "=l"(address) : "r"(rows), "r"(pitch), "l"(start));
  return address;
}

/// Always in one instruction, where the assembler may split the other into three. But it then starts loads later.
DEVICE u8* skip_rows_tersely(u8* start, u32 rows, u32 pitch) {
  u8* address;
  asm("{ .reg .u32 low, high; mov.b64 {low, high}, %3; mad.lo.cc.u32 low, %1, %2, low; madc.hi.u32 high, %1, %2, high; "
      "mov.b64 %0, {low, high}; }"
      : "=l"(address)
      : "r"(rows), "r"(pitch), "l"(start));
  return address;
}

DEVICE void atomic_add(u32* slot, u32 value) { atomicAdd(slot, value); }
DEVICE void atomic_add(f32* slot, f32 value) { atomicAdd(slot, value); }
DEVICE void atomic_add(i64* slot, i64 value) { atomicAdd(reinterpret_cast<u64*>(slot), value); }
DEVICE void atomic_max(u32* slot, u32 value) { atomicMax(slot, value); }
DEVICE void atomic_max(i64* slot, i64 value) { atomicMax(slot, value); }
// These return what the slot held.
template <class T>
DEVICE T fetch_add(T* slot, T value) {
  return atomicAdd(slot, value);
}
template <class T>
DEVICE T fetch_min(T* slot, T value) {
  return atomicMin(slot, value);
}
template <class T>
DEVICE T fetch_max(T* slot, T value) {
  return atomicMax(slot, value);
}
template <class T>
DEVICE T fetch_or(T* slot, T value) {
  return atomicOr(slot, value);
}
/// Returns the old count, and wraps to 0 after `last`.
DEVICE u32 atomic_count(u32* count, u32 last) { return atomicInc(count, last); }
/// Of a slot that other threads' atomics may be changing.
DEVICE i32 load_relaxed(const i32* slot) { return *static_cast<const volatile i32*>(slot); }

/// Each nibble of `selector` picks one of the eight bytes.
DEVICE u32 permute(u32 low, u32 high, u32 selector) { return __byte_perm(low, high, selector); }

/// The word that starts `byte % 4` bytes into two consecutive ones.
DEVICE u32 realign(u32 low, u32 high, u32 byte) {
  u32 word;
  asm("prmt.b32.f4e %0, %1, %2, %3;" : "=r"(word) : "r"(low), "r"(high), "r"(byte));
  return word;
}

/// Clamps each to a byte, the first lowest, in two instructions.
DEVICE u32 pack_saturated(i32 a, i32 b, i32 c, i32 d) {
#if __CUDA_ARCH__ < 720
  const auto byte = [](i32 x) { return u32(min(max(x, 0), 255)); };
  return byte(a) | byte(b) << 8 | byte(c) << 16 | byte(d) << 24;
#else
  u32 word;
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, 0;" : "=r"(word) : "r"(d), "r"(c));
  asm("cvt.pack.sat.u8.s32.b32 %0, %1, %2, %0;" : "+r"(word) : "r"(b), "r"(a));
  return word;
#endif
}

// Dot products, added to a sum. As PTX, since NVRTC 12.2 lacks __dp2a.
#define DOT(name, instruction)                                        \
  DEVICE i32 name(u32 a, u32 b, i32 sum) {                            \
    asm(instruction " %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b)); \
    return sum;                                                       \
  }
DOT(dot_bytes, "dp4a.u32.u32")         // Four bytes by four bytes.
DOT(dot_low_bytes, "dp2a.lo.u32.u32")  // The halves of `a` by two bytes of `b`.
DOT(dot_high_bytes, "dp2a.hi.u32.u32")
DOT(dot_signed_bytes, "dp2a.lo.u32.s32")  // Likewise by two signed ones.

// On two integers up to 0x7BFF in each word, which are ordered as the f16 numbers with their bits.
#define ON_PAIRS(name, instruction)                                  \
  DEVICE u32 name(u32 a, u32 b) {                                    \
    u32 result;                                                      \
    asm(instruction " %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b)); \
    return result;                                                   \
  }
ON_PAIRS(less_in_pairs, "set.lt.u32.f16x2")  // All ones in a half for which it holds.
ON_PAIRS(equal_in_pairs, "set.eq.u32.f16x2")
#if __CUDA_ARCH__ < 800
DEVICE u32 least_of_pairs(u32 a, u32 b) { return b ^ ((a ^ b) & less_in_pairs(a, b)); }
DEVICE u32 greatest_of_pairs(u32 a, u32 b) { return a ^ ((a ^ b) & less_in_pairs(a, b)); }
#else
ON_PAIRS(least_of_pairs, "min.f16x2")
ON_PAIRS(greatest_of_pairs, "max.f16x2")
#endif

/// Within an ulp, for a normal number whose reciprocal is one too.
DEVICE f32 rough_reciprocal(f32 x) {
  f32 reciprocal;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(x));
  return reciprocal;
}

DEVICE f32 add_rounding_down(f32 a, f32 b) { return __fadd_rd(a, b); }
/// As exact as an f32 can be, although the number may have more digits than one.
DEVICE f32 rounded_root(i64 integer) { return f32(sqrt(double(integer))); }
DEVICE f32 least(f32 a, f32 b) { return fminf(a, b); }
DEVICE f32 greatest(f32 a, f32 b) { return fmaxf(a, b); }
DEVICE i32 bits_of(f32 x) { return __float_as_int(x); }
DEVICE f32 from_bits(u32 bits) { return __uint_as_float(bits); }

// As PTX, since the compiler may assume that the intrinsics never meet NaN or a number out of range.
DEVICE i32 to_i32(f32 x) {
  i32 integer;
  asm("cvt.rni.s32.f32 %0, %1;" : "=r"(integer) : "f"(x));
  return integer;
}

DEVICE i32 floor_to_i32(f32 x) {
  i32 integer;
  asm("cvt.rmi.s32.f32 %0, %1;" : "=r"(integer) : "f"(x));
  return integer;
}

DEVICE u32 to_u32(f32 x) {
  u32 integer;
  asm("cvt.rni.u32.f32 %0, %1;" : "=r"(integer) : "f"(x));
  return integer;
}

DEVICE u16 to_half(f32 x) {
  u16 half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(x));
  return half;
}

DEVICE f32 from_half(u16 half) {
  f32 x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(half));
  return x;
}
