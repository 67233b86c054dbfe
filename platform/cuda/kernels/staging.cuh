// Stores whose bytes change lanes in shared memory, so that each access of a warp writes consecutive, aligned vectors.
// Writing a part of a sector costs the L2 cache about as much as the whole, and a thread's own accesses would do so if
// it has several, as for RGB, or if its row is not aligned.
#pragma once

#include "access.cuh"

/// The lanes of a warp whose patches lie side by side, in the same rows. Those that own no patch help to store.
struct Run {
  u32 index;  ///< Among the block's runs.
  u32 lane;   ///< This thread's place, counted from the first that owns a patch.
  i32 first;  ///< The patches along x that they own.
  i32 count;
};

/// A row of a run's patches, on its way from shared memory to a tensor.
struct StagedRow {
  const u8* bytes;
  i32 length;
  i32 lane;
  bool is_wanted;
  View view;
  u32 row;
  i64 start;  ///< In that row.

  DEVICE u8* target(i32 offset) const { return view.tersely_at(row, start + u32(offset)); }
};

/// Puts a thread's kTotal bytes in their place among its run's.
template <int kTotal>
DEVICE StagedRow stage(bool is_wanted, View view, u32 row, const Run& run, u8* staging, const Vector<kTotal>& bytes) {
  sync_warp();
  store_shared<kTotal>(true, staging + run.lane * kTotal, bytes);
  sync_warp();
  return {staging, run.count * kTotal, i32(run.lane), is_wanted, view, row, i64(u64(u32(run.first)) * kTotal)};
}

/// Into a row where the run starts at a multiple of kBytes.
template <int kTotal, int kLanes, int kBytes = kAccessBytes<kTotal>>
DEVICE void write_staged(const StagedRow& staged) {
  const i32 own = staged.lane * kBytes;
  u8* address = staged.target(own);
#pragma unroll
  for (int first = 0; first < kLanes * kTotal; first += kLanes * kBytes) {
    const Vector<kBytes> vector = read_shared<kBytes>(staged.bytes + own + first);
    write_global<kBytes>(staged.is_wanted && own + first < staged.length, address + first, vector.word);
  }
}
