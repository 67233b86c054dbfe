// A caller's own rows, which start at any element and have no padding that we may touch.
//
// Loads take the aligned words around a vector, and the generator cuts it out of those. Stores go the other way: a
// thread shifts its bytes into aligned words, and fills the first of them with its neighbour's last bytes. So only the
// two ends of a warp's row are written byte by byte.
#pragma once

#include "access.cuh"

DEVICE u32 low_bits(const u8* address) { return u32(reinterpret_cast<u64>(address)); }
DEVICE u8* word_around(const u8* address) { return reinterpret_cast<u8*>(reinterpret_cast<u64>(address) & ~u64(3)); }

/// The lanes that hold the patches on either side of a thread's, in the same rows.
struct Neighbours {
  bool has_left, has_right;
  u32 lanes_apart;
};

/// Whole words at any word's place. An address inside a word says to leave that first word out.
template <int kElement>
struct WordRows {
  static DEVICE u8* part(u8* start, u32 offset) {
    return (kElement == 4 || offset == 0 ? start : word_around(start)) + offset;
  }

  /// With the widest accesses that the address allows.
  template <int kBytes>
  static DEVICE void write(bool is_wanted, u8* address, const u32* words) {
    const u32 shift = low_bits(address) % kBytes & ~u32(kElement - 1);
    u8* first = kElement == 4 ? address : word_around(address);
    write_global<kBytes>(is_wanted && shift == 0, first, words);
    if constexpr (kBytes >= 8) write_global<4>(is_wanted && shift % 8 == 4, first, words);
    if constexpr (kBytes == 8) write_global<4>(is_wanted && shift != 0, first + 4, words + 1);
    if constexpr (kBytes == 16) {
      const bool is_even = is_wanted && shift % 8 < 4;
      const bool is_odd = is_wanted && shift % 8 >= 4;
      write_global<8>(is_wanted && shift == 8, first, words);
      if constexpr (kElement < 4) write_global<4>(is_even && shift % 4 != 0, first + 4, words + 1);
      write_global<8>(is_even && shift != 0, first + 8, words + 2);
      write_global<8>(is_odd, first + 4, words + 1);
      write_global<4>(is_odd, first + 12, words + 3);
    }
  }
};

/// A thread's first kCount bytes, one element at a time.
template <int kCount, int kElement, int kWords>
DEVICE void store_elements(bool is_wanted, u8* address, const Words<kWords>& bytes) {
#pragma unroll
  for (int first = 0; first < kCount; first += kElement) {
    const u32 element = bytes.word[first / 4] >> (first % 4 * 8);
    write_global<kElement>(is_wanted, address + first, &element);
  }
}

/// Shifts a thread's bytes into aligned words, and stores those at its ends that no neighbour's word takes. It returns
/// the address of the words, as WordRows wants it.
template <int kElement, int kWords>
DEVICE u8* align_to_words(bool is_wanted, u8* address, Words<kWords>& bytes, Neighbours neighbours) {
  const u32 shift = low_bits(address) % 4;
  const u32 first = bytes.word[0];
  const u32 last = bytes.word[kWords - 1];
  const u32 before = shuffle_from(lane_index() - neighbours.lanes_apart, last);
#pragma unroll
  for (int i = kWords - 1; i >= 0; --i)
    bytes.word[i] = shift_in(i == 0 ? before : bytes.word[i - 1], bytes.word[i], 8 * shift);

  const bool has_head = is_wanted && !neighbours.has_left;
  const bool has_tail = is_wanted && !neighbours.has_right;
  const u32 head = bytes.word[0] >> 16;
  const u32 tail = shift_in(last, 0, 8 * shift);
  write_global<2>(has_head && shift - 1 < 2, word_around(address) + 2, &head);
  write_global<2>(has_tail && shift >= 2, word_around(address) + 4 * kWords, &tail);
  if constexpr (kElement == 1) {
    const u32 last_byte = last >> 24;
    write_global<1>(has_head && shift % 2 == 1, address, &first);
    write_global<1>(has_tail && shift % 2 == 1, address + 4 * kWords - 1, &last_byte);
  }
  return neighbours.has_left ? word_around(address) : address;
}

/// A thread's kTotal bytes, which start `at` bytes into their row. The row may end among them.
template <int kTotal, int kElement, i64 kRowBytes, class Offset>
DEVICE void store_into(bool is_wanted, u8* address, Offset at, Vector<kTotal> bytes, Neighbours neighbours) {
  constexpr int kRest = kRowBytes % kTotal;
  const bool is_whole = kRest == 0 || at < kRowBytes - kRest;
  neighbours.has_right = neighbours.has_right && (kRest == 0 || at < kRowBytes - kRest - kTotal);
  if (is_wanted && !is_whole) store_elements<kRest, kElement>(true, address, bytes);
  if constexpr (kTotal % 4 != 0) {
    store_elements<kTotal, kElement>(is_wanted && is_whole, address, bytes);
  } else {
    if (kElement < 4 && !all_lanes(low_bits(address) % 4 == 0))
      address = align_to_words<kElement>(is_wanted && is_whole, address, bytes, neighbours);
    store<kTotal, WordRows<kElement>>(is_wanted && is_whole, address, bytes);
  }
}
