// A transpose reads along one axis and writes along the other. Unaligned rows are quick only in long runs, and a warp
// has too few lanes for both. So a block loads with its lanes going down, and stores with them side by side.
#include <algorithm>
#include <numeric>

#include "runtime/plan/pattern.hpp"
#include "runtime/plan/schedule/tile_memory.hpp"

namespace pipeline_runtime {
namespace {

/// A tile is mostly loads, and takes so many warps to keep them on their way.
constexpr int kThreadsOfTranspose = 256;
/// What a tile takes from each of the source's rows, at least. Unaligned, that touches one more sector.
constexpr int kFewestPixelsOfRow = 32;
constexpr std::int64_t kFewestBytesOfRow = 64;
constexpr int kRowsOfStoring = 2;
/// A pixel's channels. With more, the taps of a blend would each fill a layer with the same pixels.
constexpr std::size_t kMaxTransposedLoads = 4;

/// One for each load that goes along its row as y does, and to another row as x does.
std::vector<Tile::Layer> layers_of_transposed_loads(const Subject& subject) {
  std::vector<Tile::Layer> layers;
  for (const Value& value : subject.formula.values()) {
    if (value->op != Op::load) continue;
    const Address address = address_of(subject.program.tensors[value->number].spec.shape, value->operands);
    if (address.column->varies == kVariesWithY && (address.row->varies & kVariesWithX) != 0)
      layers.push_back({value, Border::clamp, {}, 0, type_holding(value)});
  }
  return layers;
}

}  // namespace

std::optional<Schedule> tile_of_transpose(const Schedule& small, const Subject& subject, const Target& target) {
  const Formula& formula = subject.formula;
  const Patch& patch = std::get<Patch>(small.shape);
  Tile tile{.width = kWarpSize * patch.columns, .layers = layers_of_transposed_loads(subject)};
  if (tile.layers.empty() || tile.layers.size() > kMaxTransposedLoads ||
      std::ranges::count(tile.layers, Type::i64, &Tile::Layer::type) > 0)
    return std::nullopt;
  if (!subject.sources.empty() || !formula.scatters.empty() || has_loops(formula) || case_axis_of(formula))
    return std::nullopt;
  std::int64_t bytes = 0;
  for (const Tile::Layer& layer : tile.layers) bytes += size_of(layer.type);
  tile.height = std::max(kFewestPixelsOfRow, static_cast<int>(kFewestBytesOfRow / bytes));
  if (formula.domain[0] < tile.width / 2 || formula.domain[1] < tile.height) return std::nullopt;

  // The tiles share a row's length evenly, in pairs of patches.
  const std::int64_t across = ceil_div(formula.domain[0], tile.width);
  tile.width = static_cast<int>(round_up(ceil_div(formula.domain[0], across), 2 * patch.columns));
  const Tile::Area area = {0, 0, tile.width, tile.height};
  const auto rows_of_words = static_cast<int>(kWordBytes / std::gcd(bytes, kWordBytes));
  tile.phases = {{area, patch.columns, rows_of_words, tile.height / rows_of_words},
                 {area, patch.columns, std::min(patch.rows, kRowsOfStoring)}};
  tile.phases.back().has_long_runs = true;
  place_layers(tile);
  const std::optional<Occupancy> occupancy = occupancy_of(tile, kThreadsOfTranspose, 0, subject, target);
  if (!occupancy) return std::nullopt;
  Schedule schedule = small;
  schedule.shape = std::move(tile);
  schedule.threads = kThreadsOfTranspose;
  schedule.registers = occupancy->registers;
  return schedule;
}

}  // namespace pipeline_runtime
