// From the label of each component's root back to pixels. A block takes a tile.
#pragma once

#include "runs.cuh"

struct PaintShared {
  i32 labels[kRunsOfWord][kTileThreads];
  u32 bits[kTileThreads];
};

/// A thread looks up the runs of one word. Then the pixels are dealt out anew, so that a warp's stores are contiguous.
template <class Operands>
DEVICE void paint_labels(const Operands& in) {
  PaintShared& shared = shared_as<PaintShared>();
  const Word own = WordPlace<Operands>::of_thread().word(in);
  shared.bits[thread_index()] = own.bits;
  look_up_runs(
      own, [&](i32 run) { return label_of(in, run); },
      [&](u32 run, u32, i32 label) { shared.labels[run % kRunsOfWord][thread_index()] = label; });
  sync_block();

  constexpr u32 kThreadsOfWord = kWordBits / 4;
  const i32 first = thread_index() % kThreadsOfWord * 4;
#pragma unroll
  for (u32 step = 0; step < kThreadsOfWord; ++step) {
    const u32 owner = (step * kTileThreads + thread_index()) / kThreadsOfWord;
    const Word word{shared.bits[owner]};
    Vector<16> labels;
#pragma unroll
    for (i32 i = 0; i < 4; ++i)
      labels.word[i] =
          word.bits >> (first + i) & 1 ? shared.labels[word.last_run_in((2U << (first + i)) - 1)][owner] : 0;
    const auto place = WordPlace<Operands>::of_thread(owner);
    const i32 column = place.x * kWordBits + first;
    store<16>(place.is_inside() && column < in.image.kColumns, in.image.at(place.y, i64(column) * 4), labels);
  }
}
