// A streamed patch loads each row many times. As the last phase of a tile, it finds them in shared memory instead.
#include <algorithm>

#include "runtime/plan/pattern.hpp"
#include "runtime/plan/schedule/tile_memory.hpp"

namespace pipeline_runtime {
namespace {

constexpr int kWarps = kBestThreads / kWarpSize;
/// So many loads keep the memory busy.
constexpr int kRowsOfFilling = 8;
constexpr double kIssueSlowdownOnAnyRows = 1.08;
/// It competes with a streamed patch, which the L1 cache serves better there than its estimate says.
constexpr double kIssueSlowdownOnAlignedRows = 1.35;
/// On a caller's rows, filling waits longer for its loads, and a patch takes registers to stage its stores.
constexpr double kSlowdownOfFillingOnAnyRows = 1.5;
constexpr double kRegistersOfStaging = 8;
/// Wider ones leave registers for too few rows.
constexpr int kMaxColumns = 8;

/// One for each source and border that is read above or below.
std::vector<Tile::Layer> layers_of_streamed_rows(const Subject& subject) {
  std::vector<Tile::Layer> layers;
  for (const Value& reader : subject.formula.values()) {
    if (reach_of(reader).y > 0) add_layer(reader, {0, subject.sources.at(reader[0]).y}, 0, layers);
  }
  return layers;
}

/// With the patch's columns and halo lanes in both phases.
Tile tile_around(const Patch& patch, int height, const std::vector<Tile::Layer>& layers, int reach) {
  const int halo = patch.halo_lanes * patch.columns;
  Tile tile{kWarpSize * patch.columns - 2 * halo, height, layers};
  Tile::Phase filling{{-halo, -reach, tile.width + halo, height + reach}, patch.columns, kRowsOfFilling};
  filling.area = rounded(filling.area, filling);
  tile.phases = {filling, {{-halo, 0, tile.width + halo, height}, patch.columns, patch.rows, 1, patch.halo_lanes}};
  place_layers(tile);
  return tile;
}

/// Whether all that is read above or below is bytes, which are then unpacked into pairs each time.
bool streams_pairs_of_bytes(const Subject& subject) {
  return std::ranges::all_of(subject.formula.values(), [&](const Value& reader) {
    return reach_of(reader).y == 0 || (type_holding(reader[0]) == Type::u8 && subject.pairing.computes_pairs(reader));
  });
}

void add_tiles_with(const std::vector<Tile::Layer>& layers, const Subject& subject, const Target& target,
                    std::vector<Schedule>& schedules) {
  const bool is_aligned = subject.frame_rows == FrameRows::aligned;
  std::vector<Value> sources;
  Work layer_stores;
  std::int64_t widest = 1;
  std::int64_t narrowest = 2;
  for (const Tile::Layer& layer : layers) {
    sources.push_back(layer.value);
    layer_stores += work_of_filling(layer);
    widest = std::max(widest, size_of(layer.type));
    if (type_holding(layer.value) == Type::u8) narrowest = std::min(narrowest, size_of(layer.type));
  }
  const Workload filling(subject, sources, Workload::Neighbours::in_shared_memory);
  const Workload computing(
      subject, subject.formula.roots(), Workload::Neighbours::recomputed,
      [&](const Value& value) { return std::ranges::count(sources, value) > 0; }, narrowest);

  for (const Patch& patch : streamed_patches(subject, computing)) {
    if (patch.columns == 1 || patch.columns > kMaxColumns || patch.columns * widest > kRowAlignment) continue;
    const double totals =
        computing.totals_of_patch(patch.columns, patch.rows + 2) + (is_aligned ? 0 : kRegistersOfStaging);
    if (!is_aligned && kWorkingRegisters + totals > kMaxRegisters) continue;
    Work to_fill = filling.of_patch(patch.columns, kRowsOfFilling);
    to_fill += layer_stores * (patch.columns * kRowsOfFilling);
    to_fill += kStartOfPatch;
    if (!is_aligned) to_fill = to_fill * kSlowdownOfFillingOnAnyRows;
    Work to_compute = computing.of_patch(patch.columns, patch.rows);
    to_compute += work_of_results(subject, patch.columns) * patch.rows;
    to_compute += kStartOfPatch;

    for (const int height : {16, 32, 48, 64, 72}) {
      if (height % (kWarps * patch.rows) != 0 || (is_aligned && height > 64)) continue;
      Tile tile = tile_around(patch, height, layers, subject.halo.y);
      tile.phases[0].has_inner_version = !is_aligned && !filling.has_two_versions();
      const std::optional<Occupancy> occupancy = occupancy_of(tile, kBestThreads, totals, subject, target);
      if (!occupancy) continue;
      Work work = to_fill * static_cast<double>(round_up(tile.phases[0].down(), kWarps));
      work += to_compute * tile.phases[1].down();
      const Domain tiles = tile.tiles(subject.formula.domain);
      const double filled = kWarpSize * patch.columns * kRowsOfFilling * tile.phases[0].down();
      const Effort effort{.work = work * position_count(tiles),
                          .longest = work.instructions / kWarps,
                          .resident = occupancy->warps,
                          .passes = filled / (tile.width * tile.height),
                          .store_passes = store_passes(subject, patch.columns),
                          .memory_slowdown = kMemorySlowdownOfTiles,
                          .issue_slowdown = is_aligned ? kIssueSlowdownOnAlignedRows : kIssueSlowdownOnAnyRows};
      schedules.push_back(estimated({std::move(tile), kBestThreads, occupancy->registers}, effort, subject, target));
    }
  }
}

}  // namespace

void add_tiles_of_patches(const Subject& subject, const Target& target, std::vector<Schedule>& schedules) {
  if (subject.halo.x == 0 || !can_stream(subject)) return;
  std::vector<Tile::Layer> layers = layers_of_streamed_rows(subject);
  if (layers.empty() || std::ranges::count(layers, Type::i64, &Tile::Layer::type) > 0) return;
  add_tiles_with(layers, subject, target, schedules);
  if (subject.frame_rows == FrameRows::aligned || !streams_pairs_of_bytes(subject)) return;
  // Unpacking them once saves about as many instructions as realigning takes.
  for (Tile::Layer& layer : layers) layer.type = Type::u16;
  add_tiles_with(layers, subject, target, schedules);
}

}  // namespace pipeline_runtime
