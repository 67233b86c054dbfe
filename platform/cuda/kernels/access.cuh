// Tensors in memory: vector loads and stores, and the elements inside them.
#pragma once

#include "intrinsics.cuh"

constexpr u32 kWarpSize = 32;

DEVICE u32 lane_index() { return thread_index() % kWarpSize; }

struct View {
  u8* data;
  u32 pitch;

  DEVICE u8* at(u32 row, i64 offset) const { return skip_rows(data + offset, row, pitch); }
  DEVICE u8* tersely_at(u32 row, i64 offset) const { return skip_rows_tersely(data + offset, row, pitch); }
  DEVICE u8* below(u8* address, u32 rows) const { return skip_rows_tersely(address, rows, pitch); }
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

DEVICE Vector<4> load_word_if(const u8* address, bool is_wanted) { return {{read_global_if(is_wanted, address)}}; }

template <class... Each>
DEVICE Words<sizeof...(Each)> words_of(Each... each) {
  return {{u32(each)...}};
}

template <int kBytes>
DEVICE Vector<kBytes> read_shared(const u8* address) {
  if constexpr (kBytes == 1) return {{*in_shared_memory<u8>(address)}};
  if constexpr (kBytes == 2) return {{*in_shared_memory<u16>(address)}};
  if constexpr (kBytes == 4) return {{*in_shared_memory<u32>(address)}};
  if constexpr (kBytes > 4) return read_shared_vector<Aligned<kBytes>>(address).vector;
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

/// The widest access that divides a thread's elements. They start at a multiple of their total size, so it is aligned.
template <int kTotal>
constexpr int kAccessBytes = kTotal % 16 == 0 ? 16 : kTotal & -kTotal;

template <int kTotal>
DEVICE void store_shared(bool is_wanted, u8* address, const Vector<kTotal>& bytes) {
  constexpr int kBytes = kAccessBytes<kTotal>;
#pragma unroll
  for (int first = 0; first < kTotal; first += kBytes) {
    const u32 part = bytes.word[first / 4] >> (first % 4 * 8);
    if (is_wanted) write_shared<kBytes>(address + first, kBytes < 4 ? &part : bytes.word + first / 4);
  }
}

/// Into one of our own tensors, whose rows are padded for every thread's stores.
template <int kTotal>
DEVICE void store(bool is_wanted, u8* address, const Vector<kTotal>& bytes) {
  constexpr int kBytes = kAccessBytes<kTotal>;
#pragma unroll
  for (int first = 0; first < kTotal; first += kBytes) {
    const u32 part = bytes.word[first / 4] >> (first % 4 * 8);
    write_global<kBytes>(is_wanted, address + first, kBytes < 4 ? &part : bytes.word + first / 4);
  }
}
