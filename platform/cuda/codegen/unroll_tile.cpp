// A phase of a tile finds a patch's neighbours in the layers that earlier phases wrote.
#include "platform/cuda/codegen/phase_place.hpp"

namespace pipeline_runtime::cuda {
namespace {

class PhasePixels final : public Pixels {
 public:
  PhasePixels(const Subject& its_subject, const Tile::Phase& shape, const PhasePlace& place)
      : Pixels(its_subject, shape.columns, shape.rows), place_(place) {}

  [[nodiscard]] Range rows_of(const Value& /*window*/) const override { return {0, rows - 1}; }
  [[nodiscard]] Position position(int column, int row) const override { return place_.position(column, row); }

  std::optional<Value> sample_in_loop(const Value& reader, int column, const Value& row) override {
    const std::optional<std::size_t> layer = place_.find_layer(reader[0], reader->border);
    return layer ? std::optional(place_.load(*layer, column, row)) : std::nullopt;
  }

 private:
  std::optional<Value> recall(const Value& value, Spot spot) override {
    const std::optional<std::size_t> layer = place_.find_layer(value, std::nullopt);
    if (!layer || spot.row < 0 || spot.row >= rows) return std::nullopt;
    // Beyond the image a layer may hold zeros, which its value's range need not allow.
    const auto one = [&](int column) {
      const Value kept = place_.load(*layer, column, spot.row);
      return value->real ? kept : clamp(kept, value->range.low, value->range.high);
    };
    return spot.width == Width::two ? pairs::join(one(spot.column), one(spot.column + 1)) : one(spot.column);
  }

  Value neighbour(const Value& reader, Spot spot) override {
    const std::optional<std::size_t> layer = place_.find_layer(reader[0], reader->border);
    return layer ? place_.read(*layer, spot) : confined(with_mapped_rows(reader), spot);
  }

  const PhasePlace& place_;
};

}  // namespace

Unrolled unroll_phase(const Subject& subject, const Tile& tile, std::size_t phase, const KernelMemory& memory) {
  const Tile::Phase& shape = tile.phases[phase];
  const PhasePlace place(subject, tile, phase, memory);
  if (shape.halo_lanes > 0) return unroll_shuffling_phase(subject, shape, place);
  PhasePixels pixels(subject, shape, place);
  const Value is_owned = coordinate(PlaceAxis::is_owned, {0, 1});
  if (phase + 1 == tile.phases.size()) return {unroll_results(pixels, is_owned, false)};

  Unrolled unrolled{std::vector<PatchRow>(shape.rows)};
  for (int row = 0; row < shape.rows; ++row) {
    for (std::size_t layer = 0; layer < tile.layers.size(); ++layer) {
      if (tile.layers[layer].phase != phase) continue;
      const Index start = place.index_in(layer, 0, row);
      RowStore store{memory.id_of_layer(layer), start[0], start[1], {}, is_owned};
      for (int column = 0; column < shape.columns; ++column)
        store.elements.push_back(pixels.confined(tile.layers[layer].value, {column, row}));
      unrolled.rows[row].stores.push_back(std::move(store));
    }
  }
  return unrolled;
}

}  // namespace pipeline_runtime::cuda
