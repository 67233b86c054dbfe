// What all tiles share: how their layers lie in shared memory, and how many blocks that leaves room for.
#pragma once

#include "runtime/plan/schedule/candidates.hpp"

namespace pipeline_runtime {

/// A large block leaves few others to work while it waits, and a small one has few loads on their way.
inline constexpr int kBestThreads = 128;
/// A block loads in one phase and stores in another, and waits between them.
inline constexpr double kMemorySlowdownOfTiles = 1.08;

/// The narrowest that a layer of this value can have.
Type type_holding(const Value& value);
/// For what a tap or a window reads. Readers of one source with one border share a layer.
void add_layer(const Value& reader, Reach reach, std::size_t phase, std::vector<Tile::Layer>& layers);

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
