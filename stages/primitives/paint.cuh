// From a value for each component's root back to pixels. A block takes a tile.
#pragma once

#include "runs.cuh"

/// 255 in the components whose value is not 0.
template <class Operands>
DEVICE void paint_mask(const Operands& in) {
  const auto place = WordPlace<Operands>::of_thread();
  if (!place.is_inside()) return;
  u32 kept = 0;
  look_up_runs(in, in.values, place.word(in), [&](i32, u32 bits, i32 value) { kept |= value != 0 ? bits : 0; });
#pragma unroll
  for (i32 first = 0; first < kWordBits; first += 16) {
    Vector<16> bytes;
#pragma unroll
    for (i32 i = 0; i < 4; ++i) bytes.word[i] = ((kept >> (first + 4 * i) & 15) * 0x204081 & 0x01010101) * 255;
    const i32 column = place.x * kWordBits + first;
    store<16>(column < in.image.kColumns, in.image.at(place.y, column), bytes);
  }
}

struct PaintShared {
  i32 values[kRunsOfWord][kTileThreads];
  u32 bits[kTileThreads];
};

/// A thread looks up the runs of one word. Then the pixels are dealt out anew, so that a warp's stores are contiguous.
template <class Operands>
DEVICE void paint_values(const Operands& in) {
  PaintShared& shared = shared_as<PaintShared>();
  const Word own = WordPlace<Operands>::of_thread().word(in);
  shared.bits[thread_index()] = own.bits;
  look_up_runs(in, in.values, own, [&](u32 run, u32, i32 value) { shared.values[run % kRunsOfWord][thread_index()] = value; });
  sync_block();

  constexpr u32 kThreadsOfWord = kWordBits / 4;
  const i32 first = thread_index() % kThreadsOfWord * 4;
#pragma unroll
  for (u32 step = 0; step < kThreadsOfWord; ++step) {
    const u32 owner = (step * kTileThreads + thread_index()) / kThreadsOfWord;
    const Word word{shared.bits[owner]};
    Vector<16> values;
#pragma unroll
    for (i32 i = 0; i < 4; ++i)
      values.word[i] = word.bits >> (first + i) & 1 ? shared.values[word.last_run_in((2U << (first + i)) - 1)][owner] : 0;
    const auto place = WordPlace<Operands>::of_thread(owner);
    const i32 column = place.x * kWordBits + first;
    store<16>(place.is_inside() && column < in.image.kColumns, in.image.at(place.y, i64(column) * 4), values);
  }
}
