#include "runtime/plan/schedule/tile.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "runtime/plan/pattern.hpp"

namespace pipeline_runtime {
namespace {

constexpr std::size_t kMaxPhases = 6;
constexpr int kMaxRowsInPhase = 32;
constexpr double kMaxTotals = 96;
/// A run takes so little for each pixel that the rows' addresses are much of its work.
constexpr double kMaxCodeWithInnerRuns = 4600;
constexpr double kIssueSlowdown = 1.1;
constexpr double kSlowdownOfOtherBlocks = 1.15;
/// For each phase after the second, which is one more barrier to wait at.
constexpr double kSlowdownOfPhase = 0.05;
/// A block's warps all reach their loads from shared memory at about the same time.
constexpr double kSlowdownOfSharedMemory = 1.25;
/// Of the rows that several of a block's threads load, the share that the L1 cache has lost by the second time.
constexpr double kMissedShare = 0.35;
/// A run of so many lanes stores a cache line at a time. In an unaligned row, fewer also write each sector in parts.
constexpr int kLanesOfLine = 8;
constexpr double kUnalignedPassesOfOneLane = 20;

/// A layer for each source and border, unless a thread can load the source's rows itself. Each comes one phase after
/// the last layer that it reads.
std::vector<Tile::Layer> layers_of(const Subject& subject) {
  std::vector<Tile::Layer> layers;
  std::unordered_map<Value, std::size_t> phases;
  for (const Value& value : subject.formula.values()) {
    std::size_t phase = 0;
    for (const Value& operand : value->operands) phase = std::max(phase, phases.at(operand));
    if (reads_neighbours(value) && (subject.sources.at(value[0]).x > 0 || !maps_its_rows(value[0], subject.program)))
      add_layer(value, subject.sources.at(value[0]), phase++, layers);
    phases[value] = phase;
  }
  return layers;
}

double store_passes_of(const Tile& tile, const Subject& subject) {
  const Tile::Phase& last = tile.phases.back();
  const double lanes = last.lanes_in_run();
  if (has_short_unaligned_runs(tile, subject)) return kUnalignedPassesOfOneLane / lanes;
  if (lanes <= 2 && is_staged(widest_store(subject, last.columns))) return kLanesOfLine / lanes;
  return store_passes(subject, last.columns);
}

}  // namespace

PhaseOptions::PhaseOptions(const Subject& subject, const std::vector<Tile::Layer>& layers, std::size_t phase,
                           std::size_t phases) {
  const bool is_last = phase + 1 == phases;
  std::vector<Value> roots = is_last ? subject.formula.roots() : std::vector<Value>{};
  Work layer_stores;
  const IsGiven is_layer = [&](const Value& value) {
    return std::ranges::any_of(layers, [&](const auto& layer) { return layer.phase < phase && layer.value == value; });
  };
  for (const Tile::Layer& layer : layers) {
    if (layer.phase != phase) continue;
    roots.push_back(layer.value);
    layer_stores += work_of_filling(layer);
  }
  const std::unordered_map<Value, Reach> needs = needs_of(roots, is_layer);
  std::int64_t widest = 1;
  for (const Tile::Layer& layer : layers) {
    const auto need = needs.find(layer.value);
    if (need == needs.end() || layer.phase > phase) continue;
    widest = std::max(widest, size_of(layer.type));
    if (layer.phase < phase) reads.emplace_back(layer.phase, need->second);
  }

  const Workload workload(subject, roots, Workload::Neighbours::in_shared_memory, is_layer);
  has_only_runs = std::ranges::all_of(needs, [](const auto& need) {
    return need.first->op != Op::window || (need.first->stencil->is_run && !need.first->real);
  });
  if (!workload.has_two_versions()) room_for_inner = has_only_runs ? kMaxCodeWithInnerRuns : kMaxCodeOfShortTile;
  const auto most_columns = static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(subject.formula.domain[0])));
  const bool has_pairs = std::ranges::any_of(needs, [&](const auto& need) {
    return (need.first->varies & kVariesWithData) != 0 && subject.pairing.fits(need.first);
  });
  const bool has_row_loops = std::ranges::any_of(needs, [&](const auto& need) {
    return need.first->op == Op::window && !is_layer(need.first) && loops_over_rows(*need.first->stencil);
  });
  const bool shares_rows = std::ranges::any_of(needs, [](const auto& need) { return need.second.y > 0; });
  const bool waits_for_loads =
      has_only_runs && shares_rows && std::ranges::all_of(needs, [](const auto& need) {
        return need.first->op != Op::window || need.first->stencil->reduction == Reduction::sum;
      });
  for (int columns = has_pairs ? 2 : 1; columns <= std::min<int>(kMaxPixelGroup, most_columns); columns *= 2) {
    if (is_last && widest_store(subject, columns) > kMaxStoredBytes) break;
    for (int rows = 1; rows <= (has_row_loops ? 1 : kMaxRowsInPhase); rows *= 2) {
      const int interleave = static_cast<int>(std::max<std::int64_t>(columns * widest / kRowAlignment, 1));
      Option option{{{}, columns, rows, rows == 1 || !reads.empty() ? interleave : 1},
                    workload.of_patch(columns, rows),
                    workload.code_of_patch(columns, rows),
                    workload.totals_of_patch(columns, rows),
                    workload.passes_of_patch(rows)};
      option.work += (is_last ? work_of_results(subject, columns) : layer_stores * columns) * rows;
      option.work += kStartOfPatch;
      option.can_pass_words = waits_for_loads && option.shape.interleave == 1 && workload.loads_one_word(columns);
      if (is_last) option.store_passes = store_passes(subject, columns);
      // Wide patches of several rows meet in the banks of a layer that they write. Reading, they gain as little.
      if (rows > 1) option.work.words *= interleave;
      // An access takes its turn however few bytes it moves.
      option.work.words *= std::max(1.0, 4.0 / static_cast<double>(columns * widest));
      // Where rows share nothing, more of them only make the code longer.
      if (!shares_rows) option.slowdown = slowdown_of_code(option.code * static_cast<double>(phases));
      if (option.totals <= kMaxTotals && option.code <= kMaxCode / (static_cast<double>(phases) - 0.4))
        options.push_back(option);
    }
  }
}

std::vector<PhaseOptions> options_of_phases(const Subject& subject, const std::vector<Tile::Layer>& layers,
                                            std::size_t count) {
  std::vector<PhaseOptions> phases;
  for (std::size_t phase = 0; phase < count; ++phase) phases.emplace_back(subject, layers, phase, count);
  return phases;
}

bool has_short_unaligned_runs(const Tile& tile, const Subject& subject) {
  const auto is_unaligned = [&](const Store& store) { return subject.is_bare(store.tensor); };
  return tile.phases.back().lanes_in_run() < kLanesOfLine && std::ranges::any_of(subject.formula.stores, is_unaligned);
}

std::optional<Schedule> schedule_tile(Tile tile, int threads, const std::vector<PhaseOptions>& phases,
                                      const Subject& subject, const Target& target) {
  tile.phases.assign(phases.size(), {{0, 0, tile.width, tile.height}});
  Effort effort{.memory_slowdown = kMemorySlowdownOfTiles, .issue_slowdown = kIssueSlowdown};
  const double read_bytes = static_cast<double>(subject.bytes_read) / position_count(subject.formula.domain);
  const double written_bytes = static_cast<double>(subject.bytes_written) / position_count(subject.formula.domain);
  double code = 0;
  double totals = 0;
  double rounds_of_block = 0;
  for (std::size_t index = phases.size(); index-- > 0;) {
    const Tile::Area wanted = tile.phases[index].area;
    const PhaseOptions::Option* best = nullptr;
    double least = kInfinity;
    double warps = 0;
    for (const PhaseOptions::Option& option : phases[index].options) {
      if (code + option.code > kMaxCode) continue;
      Tile::Phase shape = option.shape;
      shape.area = rounded(wanted, shape);
      if (index + 1 == phases.size() && shape.area.bottom != tile.height) continue;
      const bool has_runs = index + 1 == phases.size() && is_staged(widest_store(subject, shape.columns));
      const std::int64_t needed = shape.warps(has_runs ? shape.lanes_in_run() : 1);
      // A warp that has nothing to do leaves its turns to other blocks, but only if they have work.
      const auto busy = static_cast<double>(needed);
      const double turns = (3 * busy + static_cast<double>(round_up(needed, threads / kWarpSize))) / 4;
      // Each byte that crosses the L2 cache once more delays the rest by about a cycle.
      const double caching = (option.store_passes - 1) * written_bytes + (option.passes - 1) * read_bytes;
      const double cost = turns * (option.work.cycles() * option.slowdown + caching * shape.columns * shape.rows);
      if (cost >= least) continue;
      std::tie(best, least, warps, tile.phases[index]) = std::tuple(&option, cost, busy, shape);
    }
    if (best == nullptr) return std::nullopt;
    const Tile::Area& area = tile.phases[index].area;
    for (const auto& [earlier, reach] : phases[index].reads) {
      Tile::Area& needed = tile.phases[earlier].area;
      needed = {std::min(needed.left, area.left - reach.x), std::min(needed.top, area.top - reach.y),
                std::max(needed.right, area.right + reach.x), std::max(needed.bottom, area.bottom + reach.y)};
    }
    const double rounds = std::ceil(warps * kWarpSize / threads);
    effort.work += best->work * (warps * best->slowdown);
    effort.longest += rounds * best->work.instructions;
    rounds_of_block += rounds * best->work.instructions * threads / kWarpSize;
    code += best->code;
    totals = std::max(totals, best->totals);
    const double rows = (area.bottom - area.top) * (1 + (best->passes - 1) * kMissedShare) +
                        (best->passes - 1) * best->shape.rows * (1 - kMissedShare);
    if (index == 0) {
      tile.phases[0].has_inner_version =
          subject.frame_rows == FrameRows::any && best->passes > 1 && code + best->code <= phases[0].room_for_inner;
    }
    effort.passes = std::max(effort.passes, (area.right - area.left) * rows / (tile.width * tile.height));
  }
  place_layers(tile);
  const std::optional<Occupancy> occupancy = occupancy_of(tile, threads, totals, subject, target);
  if (!occupancy) return std::nullopt;

  effort.store_passes = store_passes_of(tile, subject);
  if (threads < kBestThreads || threads > kBestThreads + kWarpSize) effort.issue_slowdown *= kSlowdownOfOtherBlocks;
  effort.issue_slowdown *= 1 + kSlowdownOfPhase * static_cast<double>(phases.size() - 2);
  effort.resident = occupancy->warps * effort.work.instructions / rounds_of_block;
  const Domain tiles = tile.tiles(subject.formula.domain);
  effort.work.words *= kSlowdownOfSharedMemory;
  effort.work = effort.work * position_count(tiles);
  return estimated({std::move(tile), threads, occupancy->registers}, effort, subject, target);
}

std::vector<std::pair<int, int>> sizes_of_tiles(const Domain& domain) {
  std::vector<std::pair<int, int>> sizes;
  for (const int width : {32, 64, 96, 128, 192, 224, 256, 448, 480, 512}) {
    for (const int height : {8, 16, 32, 64}) {
      if (width < 2 * std::max<std::int64_t>(domain[0], 32) && height < 2 * std::max<std::int64_t>(domain[1], 8))
        sizes.emplace_back(width, height);
    }
  }
  return sizes;
}

int Tile::Phase::lanes_in_run() const {
  int lanes = kWarpSize / interleave;
  if (has_long_runs) return std::min(lanes, static_cast<int>(std::bit_ceil(static_cast<unsigned>(across()))));
  while (7 * round_up(across(), lanes) > 8 * across()) lanes /= 2;  // At most an eighth of them are spare.
  return lanes;
}

std::int64_t Tile::Phase::warps(int lanes) const {
  if (passes_words) return ceil_div((across() + 1) * down() - 1, kWarpSize - 1);
  return ceil_div(round_up(across(), lanes) * down(), kWarpSize);
}

void add_tiles(const Subject& subject, const Target& target, std::vector<Schedule>& schedules) {
  Tile tile{.layers = layers_of(subject)};
  if (tile.layers.empty() || std::ranges::count(tile.layers, Type::i64, &Tile::Layer::type) > 0) return;
  const std::size_t count = std::ranges::max(tile.layers, {}, &Tile::Layer::phase).phase + 2;
  if (count > kMaxPhases) return;
  const std::vector<PhaseOptions> phases = options_of_phases(subject, tile.layers, count);

  for (const std::pair<int, int>& size : sizes_of_tiles(subject.formula.domain)) {
    std::tie(tile.width, tile.height) = size;
    for (const int threads : {64, 128, 256}) {
      if (std::optional<Schedule> schedule = schedule_tile(tile, threads, phases, subject, target))
        schedules.push_back(std::move(*schedule));
    }
  }
}

}  // namespace pipeline_runtime
