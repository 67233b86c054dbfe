// The one skeleton that every kernel has.
//
// A thread computes a patch of pixels, a few columns wide and a few rows tall, all in registers. It walks down the
// patch, so a fused stencil finds the rows above in its own registers and the columns beside in the next lanes, by
// shuffle. The outer lanes of a warp are then halo: they compute what their neighbours need, and own no pixels.
//
// The generator writes a Body: the patch as straight-line code, and the constants that are used below.
#pragma once

#include "access.cuh"

/// Where a kernel leaves its start and its end. Without `stamps` it is not timed.
struct Timer {
  u64* stamps;
  u32* ended_blocks;
};

template <int kViews, int kParameters>
struct Arguments {
  Timer timer;
  View view[kViews];
  u32 parameter[kParameters];
};

/// Counted in patches along x and y, and always inside the domain.
struct Patch {
  i32 x, y, z, w;
  bool is_owned;
};

template <class T>
DEVICE T least(T a, T b) {
  return a < b ? a : b;
}

template <class T>
DEVICE T greatest(T a, T b) {
  return a > b ? a : b;
}

template <class T>
DEVICE T magnitude(T a) {
  return a < 0 ? -a : a;
}

template <class T>
DEVICE T floor_divide(T a, T b) {
  return a / b - (a % b < 0);
}

template <class T>
DEVICE T floor_remainder(T a, T b) {
  return a % b + (a % b < 0 ? b : 0);
}

/// `a / b`. The hardware's division leaves its fast path for a zero numerator, which every black pixel is.
/// The stand-in for it is small enough never to overflow, so zero times its quotient has the right bytes.
DEVICE f32 divide(f32 a, f32 b) {
  const f32 quotient = (a == 0 ? 0x1p-30f : a) / b;
  return a == 0 ? a * quotient : quotient;
}

// Accumulators start at zero, and combining a zero changes nothing.

struct Add {
  template <class T>
  static DEVICE T of(T a, T b) {
    return a + b;
  }
  template <class T>
  static DEVICE void into(T* slot, T value) {
    atomic_add(slot, value);
  }
};

struct Max {
  template <class T>
  static DEVICE T of(T a, T b) {
    return greatest(a, b);
  }
  template <class T>
  static DEVICE void into(T* slot, T value) {
    atomic_max(slot, value);
  }
};

/// For a slot that is the same in all lanes: one atomic for the warp.
template <class Combine, class T>
DEVICE void scatter_as_warp(T* slots, i32 slot, T value) {
  value = Combine::of(value, shuffle<16>(value));
  value = Combine::of(value, shuffle<8>(value));
  value = Combine::of(value, shuffle<4>(value));
  value = Combine::of(value, shuffle<2>(value));
  value = Combine::of(value, shuffle<1>(value));
  if (lane_index() == 0 && value != 0) Combine::into(slots + slot, value);
}

/// Adds a block's copy of an accumulator to the real one.
template <class Combine, int kThreads, class T>
DEVICE void flush(const T* copy, u32 slots, const View& accumulator) {
  for (u32 slot = thread_index(); slot < slots; slot += kThreads) {
    if (copy[slot] != 0) Combine::into(reinterpret_cast<T*>(accumulator.data) + slot, copy[slot]);
  }
}

/// A warp's tile is kLanesX patches wide, less its halo lanes, and as many tall as that leaves lanes for.
template <class Body>
DEVICE Patch patch_of(u32 tile, u32 lane) {
  constexpr u32 kOwnedX = Body::kLanesX - 2 * Body::kHaloLanes;
  constexpr u32 kLanesY = kWarpSize / Body::kLanesX;
  constexpr u32 kTilesX = (Body::kPatchesX + kOwnedX - 1) / kOwnedX;
  constexpr u32 kTilesY = (Body::kPatchesY + kLanesY - 1) / kLanesY;
  const i32 column = i32(lane % Body::kLanesX) - Body::kHaloLanes;
  // Planes that read the same pixels, as a convolution's do, run side by side and share them in the cache.
  constexpr u32 kTogether = Body::kSharesPlanes ? Body::kDepth : 1;
  const u32 spot = tile / kTogether;
  const i32 x = i32(spot % kTilesX * kOwnedX) + column;
  const i32 y = i32(spot / kTilesX % kTilesY * kLanesY + lane / Body::kLanesX);
  const u32 plane = spot / (kTilesX * kTilesY) * kTogether + tile % kTogether;
  return {least(greatest(x, 0), Body::kPatchesX - 1), least(y, Body::kPatchesY - 1), i32(plane % Body::kDepth),
          i32(plane / Body::kDepth), u32(column) < kOwnedX && x < Body::kPatchesX && y < Body::kPatchesY};
}

template <class Body, class KernelArguments>
DEVICE void run(const KernelArguments& arguments) {
  const Timer& timer = arguments.timer;
  const bool keeps_time = timer.stamps != nullptr && thread_index() == 0;
  if (keeps_time && block_index() == 0) timer.stamps[0] = nanoseconds();

  u32* shared = nullptr;
  if constexpr (Body::kSharedWords > 0) {
    __shared__ u64 copies[(Body::kSharedWords + 1) / 2];
    shared = reinterpret_cast<u32*>(copies);
    for (u32 word = thread_index(); word < Body::kSharedWords; word += Body::kThreads) shared[word] = 0;
    sync_block();
  }

  constexpr u32 kWarps = Body::kThreads / kWarpSize;
  for (u32 tile = block_index() * kWarps + warp_index(); tile < Body::kTiles; tile += block_count() * kWarps) {
    Body::compute(arguments, patch_of<Body>(tile, lane_index()), shared);
  }

  sync_block();
  Body::flush_copies(arguments, shared);
  if (keeps_time && atomic_count(timer.ended_blocks, block_count() - 1) == block_count() - 1)
    timer.stamps[1] = nanoseconds();
}
