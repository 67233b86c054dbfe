// What every kernel does around its pixels: it keeps its time, and clears and flushes its copies of accumulators.
//
// The generator writes a Body: a thread's patch as straight-line code, and the constants that are used here. The
// schedule's own header, patch.cuh, slide.cuh or tile.cuh, deals the patches out.
#pragma once

#include "any_rows.cuh"
#include "scatter.cuh"
#include "timer.cuh"

template <int kViews, int kParameters>
struct Arguments {
  Timer timer;
  View view[kViews];
  u32 parameter[kParameters];
};

/// Where a thread is. x and y count patches or tiles, and always lie inside the domain.
struct Place {
  i32 x, y, z, w;
  bool is_owned;
  i32 band;         ///< The first row of patches that its block takes, if blocks take bands.
  i32 end;          ///< The row of patches where its strip ends.
  i32 column, row;  ///< Its patch, among those of a tile's phase.
  i32 loaded_x;     ///< Where lanes pass words on, the one after a row's last patch loads one too.
  Run run;
};

template <class Dealer, class KernelArguments>
DEVICE void run(const KernelArguments& arguments) {
  using Body = typename Dealer::Body;
  arguments.timer.start();

  u8* shared = nullptr;
  if constexpr (Body::kSharedBytes > 0) shared = shared_memory<Body::kSharedBytes>();
  if constexpr (Body::kSharedBytes > Body::kFirstClearedByte) {
    for (u32 word = Body::kFirstClearedByte / 4 + thread_index(); word < Body::kSharedBytes / 4; word += Body::kThreads)
      reinterpret_cast<u32*>(shared)[word] = 0;
    sync_block();
  }

  const Place block = Dealer::deal(arguments.view, arguments.parameter, shared);

  sync_block();
  Body::flush_copies(arguments.view, arguments.parameter, block, shared);
  arguments.timer.end();
}
