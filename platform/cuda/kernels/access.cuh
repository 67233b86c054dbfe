// Tensors in memory: vector loads and stores, and the elements inside them.
#pragma once

#include "intrinsics.cuh"

constexpr u32 kWarpSize = 32;

DEVICE u32 lane_index() { return thread_index() % kWarpSize; }

/// Rows start on multiples of 16 bytes.
struct View {
  u8* data;
  u32 pitch;

  DEVICE u8* at(u32 row, i64 offset) const { return skip_rows(data + offset, row, pitch); }
};

template <int kCount>
struct Words {
  u32 word[kCount];
};

/// What one aligned access moves. Fewer than four bytes lie at the bottom of a word.
template <int kBytes>
using Vector = Words<(kBytes + 3) / 4>;

template <int kBytes>
DEVICE Vector<kBytes> load(const u8* address) {
  if constexpr (kBytes == 1) return {{read_global<u8>(address)}};
  if constexpr (kBytes == 2) return {{read_global<u16>(address)}};
  if constexpr (kBytes == 4) return {{read_global<u32>(address)}};
  if constexpr (kBytes > 4) return read_global<Vector<kBytes>>(address);
}

/// The bytes that start `shift` bytes into some consecutive words.
template <int kBytes, int kCount>
DEVICE Vector<kBytes> realign(u32 shift, const Vector<4> (&words)[kCount]) {
  Vector<kBytes> vector;
#pragma unroll
  for (int i = 0; 4 * i < kBytes; ++i)
    vector.word[i] = permute(words[i].word[0], words[i + 1 < kCount ? i + 1 : i].word[0], 0x3210 + 0x1111 * shift);
  return vector;
}

/// The whole number that starts at a byte of a vector.
template <class T, int kByte, int kCount>
DEVICE T element(const Words<kCount>& vector) {
  const u32 word = vector.word[kByte / 4];
  if constexpr (sizeof(T) == 8) {
    return T(u64(vector.word[kByte / 4 + 1]) << 32 | word);
  } else if constexpr (sizeof(T) == 1 && T(-1) > 0 && (kByte % 4 == 1 || kByte % 4 == 2)) {
    return T(permute(word, 0, 0x4440 + kByte % 4));  // The compiler would shift and mask.
  } else {
    return T(word >> (kByte % 4 * 8));
  }
}

/// A byte of a vector, put into the low bits of 2^23. The compiler's own conversion has a quarter of this rate.
template <int kByte, int kCount>
DEVICE f32 byte_as_float(const Words<kCount>& vector) {
  return from_bits(permute(vector.word[kByte / 4], bits_of(0x1p23f), 0x7650 + kByte % 4)) - 0x1p23f;
}

/// Three accesses a lane, as for RGB, would each write a third of every sector, which costs the L2 cache about as much
/// as the whole. So the warp's 96 pieces change lanes first, and each access writes 32 consecutive ones.
template <int kBytes>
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
    write_global<kBytes>(start != 0, reinterpret_cast<u8*>(start + third * kBytes), words);
  }
}

/// Stores a thread's elements with the widest accesses that divide them.
/// They start at a multiple of their total size, so those accesses are aligned.
template <int kTotal>
DEVICE void store(bool is_wanted, u8* address, const Vector<kTotal>& bytes) {
  constexpr int kBytes = kTotal % 16 == 0 ? 16 : kTotal & -kTotal;
  if constexpr (kTotal == 3 * kBytes && kBytes >= 4) return store_thirds<kBytes>(is_wanted, address, bytes);
#pragma unroll
  for (int first = 0; first < kTotal; first += kBytes) {
    const u32 part = bytes.word[first / 4] >> (first % 4 * 8);
    write_global<kBytes>(is_wanted, address + first, kBytes < 4 ? &part : bytes.word + first / 4);
  }
}
