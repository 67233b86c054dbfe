// The schedule for large windows.
//
// A block computes a tile in phases. Each phase covers the tile and the halo that later ones need with patches of its
// own shape, tall for a window along y and wide for one along x, and leaves its results in shared memory as layers. In
// a tile at the image's edge, a layer is then continued by its border, so that no patch has to test where it is.
#pragma once

#include "skeleton.cuh"

/// Counted from the tile's corner, less the ends.
struct Area {
  i32 left, top, right, bottom;
};

enum class Border { mirror, zero, clamp, symmetric };

/// For an index up to kReach beyond the image.
template <Border kBorder, i32 kExtent, i32 kReach>
DEVICE i32 through_border(i32 index) {
  constexpr i32 kRepeats = kBorder == Border::symmetric ? 1 : 0;
  if constexpr (kBorder == Border::clamp || kExtent == 1) {
    return least(greatest(index, 0), kExtent - 1);
  } else if constexpr (kReach < kExtent) {
    return index < 0 ? -index - kRepeats : index < kExtent ? index : kExtent - 1 - (index - kExtent + 1) + kRepeats;
  } else {
    constexpr i32 kPeriod = 2 * (kExtent - 1 + kRepeats);
    const i32 phase = floor_remainder(index, kPeriod);
    return least(phase, kPeriod - phase - kRepeats);
  }
}

template <class Body>
DEVICE bool crosses_edge(const Place& tile, Area area) {
  return tile.x * Body::kWidth + area.left < 0 || area.right > Body::kImageWidth - tile.x * Body::kWidth ||
         tile.y * Body::kHeight + area.top < 0 || area.bottom > Body::kImageHeight - tile.y * Body::kHeight;
}

/// Fills the elements of a layer that lie outside the image, as far as its readers reach, from those inside.
template <class Body, int kBytes, Border kBorder, i32 kReachX, i32 kReachY, i32 kPitch, i32 kSkewedRows>
DEVICE void fill_border(const Place& tile, Area area, u8* layer) {
  const i32 left = tile.x * Body::kWidth + area.left;
  const i32 top = tile.y * Body::kHeight + area.top;
  const i32 width = area.right - area.left;
  const i32 height = area.bottom - area.top;
  const auto element_at = [&](i32 column, i32 row) {
    return layer + row * kPitch + (kSkewedRows > 0 ? u32(row) / kSkewedRows * 16 : 0) + column * kBytes;
  };
  const auto fill = [&](i32 x, i32 y) {
    if (u32(x - left) >= u32(width) || u32(y - top) >= u32(height) || x < -kReachX || y < -kReachY ||
        x >= Body::kImageWidth + kReachX || y >= Body::kImageHeight + kReachY) {
      return;
    }
    Vector<kBytes> element{};
    if constexpr (kBorder != Border::zero) {
      const i32 column = through_border<kBorder, Body::kImageWidth, kReachX>(x) - left;
      const i32 row = through_border<kBorder, Body::kImageHeight, kReachY>(y) - top;
      // Only a pixel beyond the image would read one that the area does not hold.
      if (u32(column) >= u32(width) || u32(row) >= u32(height)) return;
      element = read_shared<kBytes>(element_at(column, row));
    }
    write_shared<kBytes>(element_at(x - left, y - top), element.word);
  };
  const auto outside = [](i32 index, i32 reach, i32 extent) {
    return index < reach ? index - reach : extent + index - reach;
  };
  if constexpr (kReachX > 0) {
#pragma unroll 1
    for (i32 i = thread_index(); i < 2 * kReachX * height; i += Body::kThreads)
      fill(outside(i % (2 * kReachX), kReachX, Body::kImageWidth), top + i / (2 * kReachX));
  }
#pragma unroll 1
  for (i32 i = thread_index(); i < 2 * kReachY * width; i += Body::kThreads) {
    const i32 x = left + i % width;
    if (u32(x) < u32(Body::kImageWidth)) fill(x, outside(i / width, kReachY, Body::kImageHeight));
  }
}

/// The run of a thread that is `column` patches from the left of its phase's area.
template <class Phase>
DEVICE Run run_in_tile(i32 column, i32 left_patch, i32 patches_x, bool has_row) {
  constexpr u32 kInterleaved = Phase::kInterleave * Phase::kLanesInRun;
  if constexpr (Phase::kHaloLanes > 0) {
    const i32 first = left_patch + Phase::kHaloLanes;
    return {thread_index() / kWarpSize, u32(column - Phase::kHaloLanes) % kWarpSize, first,
            least(Phase::kAcross - 2 * Phase::kHaloLanes, patches_x - first)};
  }
  const i32 lane = column % Phase::kLanesInRun;
  const i32 count = least(Phase::kAcross, patches_x - left_patch) - (column - lane);
  return {thread_index() / kInterleaved * Phase::kInterleave + thread_index() % Phase::kInterleave, u32(lane),
          left_patch + column - lane, has_row ? least(greatest(count, 0), Phase::kLanesInRun) : 0};
}

/// Whole warps take the patches, since a patch may shuffle. Spare lanes fill up the last run of each row.
template <class Body, class Phase>
DEVICE void run_phase(const View* view, const u32* parameter, const Place& tile, u8* shared) {
  // Where lanes pass words to those before them, one more follows each row and each warp's patches, and owns none.
  constexpr u32 kMore = Phase::kPassesWords ? 1 : 0;
  constexpr u32 kInWarp = kWarpSize - kMore;
  constexpr u32 kInRound = Body::kThreads / kWarpSize * kInWarp;
  constexpr u32 kAcross = (Phase::kAcross + Phase::kLanesInRun - 1) / Phase::kLanesInRun * Phase::kLanesInRun + kMore;
  constexpr u32 kPatches = kAcross * Phase::kDown - kMore;
  constexpr i32 kPatchesX = (Body::kImageWidth + Phase::kColumns - 1) / Phase::kColumns;
  // Where all warps take as many rounds, the compiler knows that they stay together, and loads weights once for each.
  constexpr bool kIsEven = kPatches % kInRound == 0;
#pragma unroll 1
  for (u32 first = warp_index() * kInWarp, round = 0; kIsEven ? round < kPatches / kInRound : first < kPatches;
       first += kInRound, ++round) {
    const bool has_row = first + lane_index() < kPatches && lane_index() < kInWarp;
    const u32 patch = least(first + lane_index(), kPatches + kMore - 1);
    const i32 column = i32((Phase::kLanesInRun > 1 ? first + lane_index() : patch) / Phase::kInterleave % kAcross);
    const i32 left_patch = tile.x * (Body::kWidth / Phase::kColumns) + Phase::kLeft / Phase::kColumns;
    Place at = tile;
    at.column = kAcross > Phase::kAcross ? least(column, Phase::kAcross - 1) : column;
    at.row = i32(patch / (Phase::kInterleave * kAcross) * Phase::kInterleave + patch % Phase::kInterleave);
    const i32 x = left_patch + at.column;
    at.x = least(greatest(x, 0), kPatchesX - 1);
    at.loaded_x = least(greatest(left_patch + column, 0), kPatchesX);
    at.is_owned = has_row && u32(column - Phase::kHaloLanes) < Phase::kAcross - 2 * Phase::kHaloLanes &&
                  (!Phase::kIsLast || x < kPatchesX);
    at.run = run_in_tile<Phase>(column, left_patch, kPatchesX, has_row);
    Phase::compute(view, parameter, at, shared);
  }
  sync_block();
}

template <class GeneratedBody>
struct Tiles {
  using Body = GeneratedBody;

  static DEVICE Place deal(const View* view, const u32* parameter, u8* shared) {
    shared = held_in_register(shared);
    for (u32 tile = block_index(); tile < Body::kTiles; tile += block_count()) {
      const u32 plane = tile / (Body::kTilesX * Body::kTilesY);
      const Place at = {i32(tile % Body::kTilesX), i32(tile / Body::kTilesX % Body::kTilesY), i32(plane % Body::kDepth),
                        i32(plane / Body::kDepth)};
      Body::compute(view, parameter, at, shared);
      // With no accumulators to flush there is a block for each tile, and no loop to hoist values out of.
      if constexpr (Body::kSharedBytes == Body::kFirstClearedByte) break;
    }
    return {};
  }
};
