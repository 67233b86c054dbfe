// Tensors in memory: vector loads and stores, and the elements inside them.
#pragma once

#include "intrinsics.cuh"

constexpr u32 kWarpSize = 32;

DEVICE u32 lane_index() { return thread_index() % kWarpSize; }

struct View {
  u8* data;
  u32 pitch;

  DEVICE u8* at(u32 row, i64 offset) const { return skip_rows(data + offset, row, pitch); }
  /// What lies some rows below an address, which may be beyond the tensor.
  DEVICE void prefetch(u8* address, u32 rows) const { prefetch_global(skip_rows(address, rows, pitch)); }
};

template <int kCount>
struct Words {
  u32 word[kCount];
};

/// What one aligned access moves. Fewer than four bytes lie at the bottom of a word.
template <int kBytes>
using Vector = Words<(kBytes + 3) / 4>;

template <int kBytes>
struct alignas(kBytes) Aligned {
  Vector<kBytes> vector;
};

template <int kBytes>
DEVICE Vector<kBytes> load(const u8* address) {
  if constexpr (kBytes == 1) return {{read_global<u8>(address)}};
  if constexpr (kBytes == 2) return {{read_global<u16>(address)}};
  if constexpr (kBytes == 4) return {{read_global<u32>(address)}};
  if constexpr (kBytes > 4) return read_global<Vector<kBytes>>(address);
}

template <class... Each>
DEVICE Words<sizeof...(Each)> words_of(Each... each) {
  return {{u32(each)...}};
}

template <int kBytes>
DEVICE Vector<kBytes> read_shared(const u8* address) {
  if constexpr (kBytes == 1) return {{*in_shared_memory<u8>(address)}};
  if constexpr (kBytes == 2) return {{*in_shared_memory<u16>(address)}};
  if constexpr (kBytes >= 4) return in_shared_memory<Aligned<kBytes>>(address)->vector;
}

template <int kBytes>
DEVICE void write_shared(u8* address, const u32* words) {
  if constexpr (kBytes == 1) *in_shared_memory<u8>(address) = u8(words[0]);
  if constexpr (kBytes == 2) *in_shared_memory<u16>(address) = u16(words[0]);
  if constexpr (kBytes >= 4) {
    Aligned<kBytes> aligned;
#pragma unroll
    for (int i = 0; i < kBytes / 4; ++i) aligned.vector.word[i] = words[i];
    *in_shared_memory<Aligned<kBytes>>(address) = aligned;
  }
}

/// A thread's elements of a layer, whose size is a power of two.
template <int kTotal>
DEVICE void store_shared(bool is_wanted, u8* address, const Vector<kTotal>& bytes) {
  constexpr int kBytes = kTotal < 16 ? kTotal : 16;
#pragma unroll
  for (int first = 0; first < kTotal; first += kBytes) {
    if (is_wanted) write_shared<kBytes>(address + first, bytes.word + first / 4);
  }
}

/// Rows that start on multiples of 16 bytes, and are padded for every thread's stores. See any_rows.cuh for the others.
struct AlignedRows {
  static DEVICE u8* part(u8* start, u32 offset) { return start + offset; }

  template <int kBytes>
  static DEVICE void write(bool is_wanted, u8* address, const u32* words) {
    write_global<kBytes>(is_wanted, address, words);
  }
};

/// Three accesses a lane, as for RGB, would each write a third of every sector, which costs the L2 cache about as much
/// as the whole. So the warp's 96 pieces change lanes first, and each access writes 32 consecutive ones.
template <int kBytes, class Rows>
DEVICE void store_thirds(bool is_wanted, u8* address, const Vector<3 * kBytes>& thirds) {
  constexpr int kWords = kBytes / 4;
  constexpr u32 kInverseOfThree = 11;  // Modulo 32.
  u32 taken[3][kWords];                // Piece `3 * lane + third` goes to the lane of that number, modulo 32.
#pragma unroll
  for (int i = 0; i < 3 * kWords; ++i)
    taken[i / kWords][i % kWords] =
        shuffle_from((lane_index() - i / kWords) * kInverseOfThree % kWarpSize, thirds.word[i]);
#pragma unroll
  for (u32 access = 0; access < 3; ++access) {
    const u32 piece = access * kWarpSize + lane_index();
    const u32 third = piece % 3;
    u32 words[kWords];
#pragma unroll
    for (int i = 0; i < kWords; ++i) words[i] = third == 0 ? taken[0][i] : third == 1 ? taken[1][i] : taken[2][i];
    const u64 start = shuffle_from(piece / 3, is_wanted ? reinterpret_cast<u64>(address) : 0);
    Rows::template write<kBytes>(start != 0, Rows::part(reinterpret_cast<u8*>(start), third * kBytes), words);
  }
}

/// Stores a thread's elements with the widest accesses that divide them.
/// They start at a multiple of their total size, so those accesses are aligned.
template <int kTotal, class Rows = AlignedRows>
DEVICE void store(bool is_wanted, u8* address, const Vector<kTotal>& bytes) {
  constexpr int kBytes = kTotal % 16 == 0 ? 16 : kTotal & -kTotal;
  if constexpr (kTotal == 3 * kBytes && kBytes >= 4) return store_thirds<kBytes, Rows>(is_wanted, address, bytes);
#pragma unroll
  for (int first = 0; first < kTotal; first += kBytes) {
    const u32 part = bytes.word[first / 4] >> (first % 4 * 8);
    Rows::template write<kBytes>(is_wanted, Rows::part(address, first), kBytes < 4 ? &part : bytes.word + first / 4);
  }
}
