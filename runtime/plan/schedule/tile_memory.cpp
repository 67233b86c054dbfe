#include "runtime/plan/schedule/tile_memory.hpp"

#include <algorithm>

namespace pipeline_runtime {
namespace {

/// Of each block, which the driver takes.
constexpr std::int64_t kReservedSharedBytes = 1024;
/// An accumulator's copy shares the block's memory, if it is small.
constexpr std::int64_t kBytesLeftToScatters = 8 << 10;

int round_down(int a, int step) { return a - (a % step + step) % step; }

}  // namespace

Type type_holding(const Value& value) {
  if (value->real) return Type::f32;
  for (const Type type : {Type::u8, Type::u16, Type::i16, Type::i32}) {
    if (value->range.within(range_of(type))) return type;
  }
  return Type::i64;
}

void add_layer(const Value& reader, Reach reach, std::size_t phase, std::vector<Tile::Layer>& layers) {
  const auto is_same = [&](const Tile::Layer& layer) {
    return layer.value == reader[0] && layer.border == reader->border;
  };
  if (std::ranges::none_of(layers, is_same))
    layers.push_back({reader[0], reader->border, reach, phase, type_holding(reader[0])});
}

Tile::Area rounded(Tile::Area area, const Tile::Phase& shape) {
  const int columns = std::max(shape.columns, 2);
  area.left = round_down(area.left, columns);
  area.right = static_cast<int>(round_up(area.right, columns));
  area.bottom = area.top + static_cast<int>(round_up(area.bottom - area.top, shape.rows * shape.interleave));
  return area;
}

void place_layers(Tile& tile) {
  tile.shared_bytes = 0;
  for (Tile::Layer& layer : tile.layers) {
    const Tile::Area& area = tile.phases[layer.phase].area;
    const auto vector = static_cast<int>(kRowAlignment / size_of(layer.type));
    layer.first_column = round_down(area.left, vector);
    // Lanes that go down must start an odd number of vectors apart, to be in different banks.
    layer.pitch = (ceil_div(area.right - layer.first_column, vector) | 1) * kRowAlignment;
    // A layer that is read only in place is there because its writer's lanes go down.
    const Tile::Phase& going_down = tile.phases[layer.phase + (layer.is_read_in_place() ? 0 : 1)];
    layer.skewed_rows = going_down.interleave > 1 && going_down.rows > 1 ? going_down.rows : 0;
    layer.offset = tile.shared_bytes;
    const int rows = area.bottom - area.top;
    tile.shared_bytes += rows * layer.pitch + (layer.skewed_rows > 0 ? rows / layer.skewed_rows * kRowAlignment : 0);
  }
}

std::optional<Occupancy> occupancy_of(const Tile& tile, int threads, double totals, const Subject& subject,
                                      const Target& target) {
  const int lanes = tile.phases.back().lanes_in_run();
  const std::int64_t stored = widest_store(subject, tile.phases.back().columns);
  const std::int64_t staging = stored > 0 ? threads / lanes * staging_of_run(stored, lanes) : 0;
  // The version for a caller's rows stages its stores, even where the other does not.
  if (tile.shared_bytes + staging + (subject.formula.scatters.empty() ? 0 : kBytesLeftToScatters) > kMaxSharedBytes)
    return std::nullopt;
  const std::int64_t room = (std::int64_t{target.shared_kib_per_sm} << 10) /
                            (tile.shared_bytes + (is_staged(stored) ? staging : 0) + kReservedSharedBytes);
  if (room == 0) return std::nullopt;

  // A thread may have the registers that shared memory leaves no other block to use.
  const int spare = static_cast<int>(kRegistersPerSm / round_up(room * threads, kBestThreads));
  const int registers = std::max(kWorkingRegisters + static_cast<int>(totals), std::min(spare, kMaxRegisters));
  const std::int64_t blocks = std::min<std::int64_t>(threads_per_sm(registers) / threads, room);
  return Occupancy{registers, static_cast<double>(blocks * threads) / kWarpSize};
}

Work work_of_filling(const Tile::Layer& layer) {
  const auto bytes = static_cast<double>(size_of(layer.type));
  const double packing = bytes < 4 ? 0.3 : 0;
  return {bytes / 16 + packing, packing, bytes / 4};
}

}  // namespace pipeline_runtime
