// A caller's own rows, which start at any element and have no padding that we may write.
//
// Loads take the aligned words around a vector, and the generator cuts it out of those. Stores go the other way: lanes
// cut aligned vectors out of their run's staged bytes, and then write its two ends an element each.
#pragma once

#include "staging.cuh"

DEVICE u32 low_bits(const u8* address) { return u32(reinterpret_cast<u64>(address)); }

template <int kBytes>
DEVICE u8* round_down(const u8* address) {
  return reinterpret_cast<u8*>(reinterpret_cast<u64>(address) & ~u64(kBytes - 1));
}

/// Whether some of its rows start inside a word.
DEVICE bool splits_words(const View& view) { return (low_bits(view.data) | view.pitch) % 4 != 0; }

/// The staged bytes that start `shift % 4` bytes into a word.
template <int kBytes>
DEVICE Vector<kBytes> read_shifted(const u8* word, u32 shift) {
  u32 words[kBytes / 4 + 1];
#pragma unroll
  for (int i = 0; i <= kBytes / 4; ++i) words[i] = read_shared<4>(word + 4 * i).word[0];
  Vector<kBytes> vector;
#pragma unroll
  for (int i = 0; i < kBytes / 4; ++i) vector.word[i] = realign(words[i], words[i + 1], shift);
  return vector;
}

/// Narrow elements, shifted into aligned vectors. It leaves less than a vector at the start, and less than two at the
/// end.
template <int kTotal, int kLanes, int kBytes>
DEVICE void write_vectors(const StagedRow& staged) {
  const i32 own = staged.lane * kBytes;
  u8* last_byte = staged.target(own + kBytes - 1);
  const u32 skipped = ~low_bits(last_byte);  // Modulo kBytes.
  const u8* source = staged.bytes + (own | (skipped & (kBytes - 4)));
#pragma unroll
  for (int first = 0; first < kLanes * kTotal; first += kLanes * kBytes) {
    write_global<kBytes>(staged.is_wanted && own + first + 2 * kBytes <= staged.length,
                         round_down<kBytes>(last_byte) + first, read_shifted<kBytes>(source + first, skipped).word);
  }
}

constexpr int kSector = 32;

/// Whole words, from the first that starts a sector.
template <int kTotal, int kLanes>
DEVICE void write_sectors(const StagedRow& staged) {
  const i32 own = staged.lane * 4;
  u8* last_word = staged.target(own | (kSector - 4));
  const i32 place = own + i32(~low_bits(last_word) & (kSector - 4));
  u8* address = reinterpret_cast<u8*>(reinterpret_cast<u64>(round_down<kSector>(last_word)) | u32(own) % kSector);
#pragma unroll
  for (int first = 0; first < kLanes * kTotal; first += kLanes * 4) {
    write_global<4>(staged.is_wanted && place < staged.length - first, address + first,
                    read_shared<4>(staged.bytes + place + first).word);
  }
}

/// An element of the staged row, if that has one there.
template <int kElement>
DEVICE void write_element(const StagedRow& staged, i32 offset) {
  const bool is_inside = u32(offset) < u32(staged.length);
  const i32 place = is_inside ? offset : 0;
  write_global<kElement>(staged.is_wanted && is_inside, staged.target(place),
                         read_shared<kElement>(staged.bytes + place).word);
}

/// The first kHead bytes and the last kTail, an element to a lane.
template <int kElement, int kLanes, int kHead, int kTail>
DEVICE void write_ends(const StagedRow& staged) {
#pragma unroll
  for (int first = 0; first < kHead + kTail; first += kLanes * kElement) {
    const i32 own = first + staged.lane * kElement;
    write_element<kElement>(staged, own < kHead ? own : staged.length - kHead - kTail + own);
  }
}

/// Narrow elements, in vectors from the first sector on. A sector's worth is left, at the two ends together.
template <int kTotal, int kLanes, int kElement>
DEVICE void write_narrow_sectors(const StagedRow& staged) {
  const i32 own = staged.lane * 8;
  u8* last_byte = staged.target(own | (kSector - 1));
  const i32 head = i32(~low_bits(last_byte) % kSector);
  u8* address = reinterpret_cast<u8*>(reinterpret_cast<u64>(round_down<kSector>(last_byte)) | u32(own) % kSector);
#pragma unroll
  for (int first = 0; first < kLanes * kTotal; first += kLanes * 8) {
    write_global<8>(staged.is_wanted && own + first < staged.length - kSector, address + first,
                    read_shifted<8>(staged.bytes + own + (head & -4) + first, head).word);
  }
  const i32 end = staged.lane * kElement;
  write_element<kElement>(staged, end < head ? end : staged.length - kSector + end);
}

/// The tensor's row may end inside the run's last patch. Whole sectors take more instructions, and less of the memory.
template <int kTotal, int kLanes, int kElement, i64 kRowBytes, bool kInSectors>
DEVICE void write_into_any_row(StagedRow staged) {
  if (kRowBytes % kTotal != 0 && staged.length > 0 && staged.start + staged.length > kRowBytes)
    staged.length -= kTotal - kRowBytes % kTotal;
  if constexpr (kElement >= 4 && kInSectors && 4 * kLanes >= kSector) {
    write_sectors<kTotal, kLanes>(staged);
    write_ends<4, kLanes, kSector - 4, 0>(staged);
  } else if constexpr (kElement >= 4) {
    write_staged<kTotal, kLanes, 4>(staged);
  } else if constexpr (kInSectors && kTotal % 8 == 0 && kRowBytes % 8 == 0 && kLanes * kElement >= kSector) {
    write_narrow_sectors<kTotal, kLanes, kElement>(staged);
  } else {
    constexpr int kBytes = kTotal % 8 == 0 ? 8 : 4;  // Wider ones would meet in the banks of shared memory.
    constexpr bool kEndsOnVector = kTotal % kBytes == 0 && kRowBytes % kBytes == 0;
    write_vectors<kTotal, kLanes, kBytes>(staged);
    write_ends<kElement, kLanes, kBytes, kEndsOnVector ? kBytes : 2 * kBytes>(staged);
  }
}
