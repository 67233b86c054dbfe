// How a formula's domain is dealt out to a GPU's threads. In each schedule, a thread computes a patch of pixels at a
// time, in registers; they differ in where it finds the pixels around that patch.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "runtime/plan/schedule/frame_rows.hpp"
#include "runtime/program/program.hpp"
#include "runtime/program/target.hpp"

namespace pipeline_runtime {

inline constexpr int kWarpSize = 32;
/// What every GPU since Volta lets a block have.
inline constexpr std::int64_t kMaxSharedBytes = 64 << 10;

inline constexpr int kRegistersPerSm = 65'536;
/// The threads that an SM has registers for. The compiler is held to one of these numbers; the first gives it 80.
inline constexpr std::array kThreadsPerSm = {768, 512, 384, 256};
int threads_per_sm(int registers);

/// A thread computes the rows above and below its patch again, and takes the columns beside from the next lanes.
/// See platform/cuda/kernels/patch.cuh.
struct Patch {
  int columns = 1;
  int rows = 1;
  int lanes_x = kWarpSize;     ///< The rest of a warp's lanes go down.
  int halo_lanes = 0;          ///< On each side.
  bool shares_planes = false;  ///< Neighbours along z read the same pixels.
  /// Each loaded row is used for all of the patch's rows and then forgotten, so a window may be of any height.
  bool is_streamed = false;

  /// The domain, in patches.
  [[nodiscard]] Domain patches(const Domain& domain) const {
    return {ceil_div(domain[0], columns), ceil_div(domain[1], rows), domain[2], domain[3]};
  }
  [[nodiscard]] std::int64_t warps_across(const Domain& domain) const {
    return ceil_div(patches(domain)[0], lanes_x - 2 * halo_lanes);
  }
  [[nodiscard]] std::int64_t warps(const Domain& domain) const {
    return warps_across(domain) * ceil_div(patches(domain)[1], kWarpSize / lanes_x) * domain[2] * domain[3];
  }
};

/// A warp walks down a strip of patches in a loop, and each stage keeps its last rows. See kernels/slide.cuh.
struct Slide {
  Patch patch;
  int warm_up = 0;                 ///< The patches above a strip that fill those rows.
  int shortest_strip = 1;          ///< In patches.
  bool has_inner_version = false;  ///< Of its patch, which looks for no border above or below.

  [[nodiscard]] std::int64_t most_warps(const Domain& domain) const {
    return patch.warps_across(domain) * ceil_div(patch.patches(domain)[1], shortest_strip) * domain[2] * domain[3];
  }
};

/// A block computes a tile in phases, and each leaves what later ones read in shared memory. See kernels/tile.cuh.
struct Tile {
  /// Counted from the tile's corner, less the ends.
  struct Area {
    int left = 0;
    int top = 0;
    int right = 0;
    int bottom = 0;
  };
  /// A value in shared memory, which goes on beyond the image as its border says.
  struct Layer {
    Value value;
    Border border = Border::zero;
    Reach reach;
    std::size_t phase = 0;  ///< The one that writes it.
    Type type = Type::f32;
    int first_column = 0;
    std::int64_t pitch = 0;
    std::int64_t offset = 0;
    int skewed_rows = 0;  ///< If not 0, rows start a vector further on after each so many.

    [[nodiscard]] bool is_read_in_place() const { return reach.x == 0 && reach.y == 0; }
  };
  struct Phase {
    Area area;
    int columns = 1;
    int rows = 1;
    int interleave = 1;  ///< So many neighbouring lanes go down, which keeps wide patches out of each other's banks.
    int halo_lanes = 0;  ///< If any, a warp spans the area, and takes the columns beside by shuffle, as in a Patch.
    bool has_inner_version = false;  ///< Of its patch, which looks for no border above or below.
    /// Its lanes lie a word apart in a caller's rows. Each loads one aligned word, and takes the next by shuffle.
    bool passes_words = false;
    bool has_long_runs = false;  ///< However many lanes that leaves spare. An unaligned run stores its ends apart.

    [[nodiscard]] int across() const { return (area.right - area.left) / columns; }
    [[nodiscard]] int down() const { return (area.bottom - area.top) / rows; }
    /// Where its stores are staged, each row of patches is dealt to whole runs of so many lanes.
    [[nodiscard]] int lanes_in_run() const;
    /// That it takes to compute each patch once, in runs of so many lanes.
    [[nodiscard]] std::int64_t warps(int lanes) const;
  };

  int width = 0;
  int height = 0;
  std::vector<Layer> layers;
  std::vector<Phase> phases;  ///< The last one computes the formula's results.
  std::int64_t shared_bytes = 0;

  [[nodiscard]] bool shuffles() const { return phases.back().halo_lanes > 0; }
  [[nodiscard]] Domain tiles(const Domain& domain) const {
    return {ceil_div(domain[0], width), ceil_div(domain[1], height), domain[2], domain[3]};
  }
};

struct Schedule {
  std::variant<Patch, Slide, Tile> shape;
  int threads = 128;  ///< In a block.

  // Estimates.
  int registers = 0;
  double instructions = 0;  ///< Of all threads, halos included.
  double passes = 1;        ///< How often it loads each pixel of its inputs.
  double microseconds = 0;
  bool waits_for_memory = false;  ///< Longer than for its instructions.
};

/// Every schedule that the planner weighs for a formula. There is always one for a formula as a stage gives it, if
/// that has no window.
std::vector<Schedule> schedules_for(const Formula& formula, const Program& program, const Target& target);
/// The fastest of them, by estimate.
std::optional<Schedule> choose_schedule(const Formula& formula, const Program& program, const Target& target);

/// A formula's schedule, reshaped for a caller's rows that may lie anywhere.
Schedule for_any_rows(const Schedule& aligned, const Formula& formula, const Program& program, const Target& target);

/// As in "slide: a warp walks down a strip, 4x2 pixels a thread at a time".
std::string describe(const Schedule& schedule);

}  // namespace pipeline_runtime
