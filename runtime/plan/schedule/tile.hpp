// The patches that a tile's phases can have, and the schedule that they make.
#pragma once

#include "runtime/plan/schedule/tile_memory.hpp"

namespace pipeline_runtime {

/// A longer tile is slow to compile with a second version of its first phase, and overflows the instruction cache.
inline constexpr double kMaxCodeOfShortTile = 2800;

/// What one phase computes, and the patches that it could do that in.
struct PhaseOptions {
  struct Option {
    Tile::Phase shape;
    Work work;
    double code = 0;
    double totals = 0;
    double passes = 1;
    double store_passes = 1;
    double slowdown = 1;
    bool can_pass_words = false;
  };

  PhaseOptions(const Subject& subject, const std::vector<Tile::Layer>& layers, std::size_t phase, std::size_t phases);

  std::vector<std::pair<std::size_t, Reach>> reads;  ///< Earlier phases, and how far beyond its own area.
  std::vector<Option> options;
  bool has_only_runs = false;  ///< Its windows take a few instructions for each pixel, however large they are.
  double room_for_inner = 0;   ///< The kernel's code, with this phase's inner version.
};

std::vector<PhaseOptions> options_of_phases(const Subject& subject, const std::vector<Tile::Layer>& layers,
                                            std::size_t count);

/// Picks each phase's patch, from the last phase to the first, since each sets the area of those before it.
std::optional<Schedule> schedule_tile(Tile tile, int threads, const std::vector<PhaseOptions>& phases,
                                      const Subject& subject, const Target& target);

/// Widths and heights.
std::vector<std::pair<int, int>> sizes_of_tiles(const Domain& domain);

/// Whether it stores to a caller's rows in runs of less than a cache line.
bool has_short_unaligned_runs(const Tile& tile, const Subject& subject);

}  // namespace pipeline_runtime
