// The schedule for maps, gathers and small stencils.
//
// A thread computes a patch of pixels, a few columns wide and a few rows tall, all in registers. A fused stencil finds
// the rows above in its own registers, and the columns beside in the next lanes, by shuffle. The outer lanes of a warp
// are then halo: they compute what their neighbours need, and own no pixels.
#pragma once

#include "skeleton.cuh"

/// A warp's piece is kLanesX patches wide, less its halo lanes, and as many tall as that leaves lanes for.
template <class GeneratedBody>
struct Patches {
  using Body = GeneratedBody;
  static constexpr u32 kWarps = Body::kThreads / kWarpSize;
  static constexpr u32 kOwnedX = Body::kLanesX - 2 * Body::kHaloLanes;
  static constexpr u32 kLanesY = kWarpSize / Body::kLanesX;
  static constexpr u32 kPiecesX = (Body::kPatchesX + kOwnedX - 1) / kOwnedX;
  static constexpr u32 kPiecesY = (Body::kPatchesY + kLanesY - 1) / kLanesY;
  static constexpr u32 kPieces = kPiecesX * kPiecesY * Body::kPlanes;

  /// This lane's patch, in a warp that is `across` pieces from the left.
  static DEVICE Place place_of(u32 across, i32 y, u32 plane) {
    const i32 column = i32(lane_index() % Body::kLanesX) - Body::kHaloLanes;
    const i32 first = i32(across * kOwnedX);
    const i32 x = first + column;
    Place at = {least(greatest(x, 0), Body::kPatchesX - 1), least(y, Body::kPatchesY - 1), i32(plane % Body::kDepth),
                i32(plane / Body::kDepth), u32(column) < kOwnedX && x < Body::kPatchesX && y < Body::kPatchesY};
    at.run = {thread_index() / Body::kLanesX, u32(column) % Body::kLanesX, first,
              y < Body::kPatchesY ? least(i32(kOwnedX), Body::kPatchesX - first) : 0};
    return at;
  }

  static DEVICE Place deal(const View* view, const u32* parameter, u8* shared) {
    // In a band, a block's pixels reach only a few of an accumulator's slots.
    const u32 in_band = (kPieces + block_count() - 1) / block_count();
    const u32 first = block_index() * (Body::kIsBanded ? in_band : kWarps);
    const u32 end = Body::kIsBanded ? least(first + in_band, kPieces) : kPieces;
    Place block{};
    block.band = least(i32(first / kPiecesX * kLanesY), Body::kPatchesY - 1);
    for (u32 piece = first + warp_index(); piece < end; piece += Body::kIsBanded ? kWarps : block_count() * kWarps) {
      // Planes that read the same pixels, as a convolution's do, run side by side and share them in the cache.
      constexpr u32 kTogether = Body::kSharesPlanes ? Body::kDepth : 1;
      const u32 spot = piece / kTogether;
      const u32 group = Body::kPlanes == kTogether ? 0 : spot / (kPiecesX * kPiecesY);
      const u32 down = spot / kPiecesX - group * kPiecesY;
      Place at = place_of(spot % kPiecesX, i32(down * kLanesY + lane_index() / Body::kLanesX),
                          group * kTogether + piece % kTogether);
      at.band = block.band;
      Body::compute(view, parameter, at, shared);
    }
    return block;
  }
};
