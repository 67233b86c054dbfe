// Where a patch of a tile's phase lies, in the image and in the layers.
#pragma once

#include "platform/cuda/codegen/pairs.hpp"
#include "platform/cuda/codegen/unroll.hpp"
#include "runtime/formula/scalar.hpp"

namespace pipeline_runtime::cuda {

class PhasePlace {
 public:
  PhasePlace(const Subject& subject, const Tile& tile, std::size_t phase, const KernelMemory& memory)
      : tile_(tile), phase_(phase), memory_(memory), own_(position_in(tile.tiles(subject.formula.domain))) {
    const Domain& domain = subject.formula.domain;
    left_ = coordinate(PlaceAxis::column, {0, shape().across() - 1}) * shape().columns + shape().area.left;
    top_ = row() * shape().rows + shape().area.top;
    own_[0] = pipeline_runtime::coordinate(0, {0, ceil_div(domain[0], shape().columns) - 1});
    const Range inner = {
        ceil_div(subject.halo.y - shape().area.top, tile.height),
        scalar::floor_divide<std::int64_t>(domain[1] - 1 - subject.halo.y - shape().area.bottom, tile.height)};
    if (shape().has_inner_version && inner.low <= inner.high) own_[1] = expect(own_[1], inner);
  }

  [[nodiscard]] Position position(int column, int row) const {
    return {own_[0] * shape().columns + column, own_[1] * tile_.height + top_ + row, own_[2], own_[3]};
  }

  /// Among the image's patches, which only the last phase's are sure to lie on.
  [[nodiscard]] Position patch() const {
    return {own_[0], own_[1] * (tile_.height / shape().rows) + row(), own_[2], own_[3]};
  }

  /// Among those that earlier phases wrote.
  [[nodiscard]] std::optional<std::size_t> find_layer(const Value& value, std::optional<Border> border) const {
    for (std::size_t index = 0; index < tile_.layers.size(); ++index) {
      const Tile::Layer& layer = tile_.layers[index];
      if (layer.phase < phase_ && layer.value == value && layer.border == border.value_or(layer.border)) return index;
    }
    return std::nullopt;
  }

  [[nodiscard]] Index index_in(std::size_t index, int column, const Value& row) const {
    const Tile::Layer& layer = tile_.layers[index];
    const Value down = top_ + row - tile_.phases[layer.phase].area.top;
    const Value skew = layer.skewed_rows > 0 ? down / layer.skewed_rows * (kRowAlignment / size_of(layer.type)) : 0;
    return {down, left_ + (column - layer.first_column) + skew};
  }

  [[nodiscard]] Value load(std::size_t index, int column, const Value& row) const {
    const Tile::Layer& layer = tile_.layers[index];
    const Range bounds = layer.border == Border::zero ? hull(layer.value->range, {0, 0}) : layer.value->range;
    return make(Op::load, index_in(index, column, row),
                {.number = memory_.id_of_layer(index), .is_real = layer.value->real, .bounds = bounds});
  }

  [[nodiscard]] Value read(std::size_t layer, Spot spot) const {
    Value first = load(layer, spot.column, spot.row);
    return spot.width == Width::two ? pairs::join(first, load(layer, spot.column + 1, spot.row)) : first;
  }

 private:
  [[nodiscard]] const Tile::Phase& shape() const { return tile_.phases[phase_]; }
  [[nodiscard]] Value row() const { return coordinate(PlaceAxis::row, {0, shape().down() - 1}); }

  const Tile& tile_;
  std::size_t phase_;
  const KernelMemory& memory_;
  Position own_;  ///< Counts patches along x, and tiles along y.
  Value left_;    ///< From the tile's corner.
  Value top_;
};

}  // namespace pipeline_runtime::cuda
