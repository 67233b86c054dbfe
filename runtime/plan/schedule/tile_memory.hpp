// How a tile's layers lie in shared memory, and how many blocks that leaves room for.
#pragma once

#include "runtime/plan/schedule/candidates.hpp"

namespace pipeline_runtime {

/// The narrowest that a layer of this value can have.
Type type_holding(const Value& value);

/// Whole patches, which lie on the image's own grid of patches along x, and hold whole pairs.
Tile::Area rounded(Tile::Area area, const Tile::Phase& shape);

/// Once its phases have their shapes and areas.
void place_layers(Tile& tile);

struct Occupancy {
  int registers = 0;  ///< Of a thread.
  double warps = 0;   ///< On an SM.
};
/// For threads that keep so many totals; nothing if a block needs too much shared memory.
std::optional<Occupancy> occupancy_of(const Tile& tile, int threads, double totals, const Subject& subject,
                                      const Target& target);

/// Of storing a pixel in a layer.
Work work_of_filling(const Tile::Layer& layer);

}  // namespace pipeline_runtime
