#pragma once

#include <optional>
#include <vector>

#include "runtime/plan/schedule/schedule.hpp"

namespace pipeline_runtime::cuda {

/// A tensor or a layer, as loads and stores see it.
struct Rows {
  Type type = Type::u8;
  Shape shape;
  std::int64_t channels = 1;  ///< Interleaved ones.
  std::int64_t pitch = 0;
  std::optional<std::int64_t> shared_offset;
  std::optional<std::int64_t> bare_row_bytes;  ///< If its rows may start anywhere, and have no padding.
  std::optional<std::int64_t> second_plane_row;
};

/// All that a kernel can load from. A tile's layers are numbered on from the tensors.
class KernelMemory {
 public:
  KernelMemory(const Program& program, const Tile* tile, FrameRows frame_rows)
      : program_(program), tile_(tile), frame_rows_(frame_rows) {}

  [[nodiscard]] TensorId id_of_layer(std::size_t layer) const {
    return static_cast<TensorId>(program_.tensors.size() + layer);
  }

  [[nodiscard]] FrameRows frame_rows() const { return frame_rows_; }

  [[nodiscard]] Type type_of(TensorId id) const {
    return id < id_of_layer(0) ? program_.tensors[id].spec.type : tile_->layers[id - id_of_layer(0)].type;
  }

  Rows operator[](TensorId id) const {
    if (id < id_of_layer(0)) {
      const TensorEntry& tensor = program_.tensors[id];
      const Layout layout = tensor.layout();
      Rows rows{tensor.spec.type, tensor.spec.shape, layout.channels, layout.pitch};
      if (is_bare(tensor, frame_rows_)) {
        rows.bare_row_bytes = layout.row_bytes;
        rows.second_plane_row = tensor.second_plane_row();
      }
      return rows;
    }
    const Tile::Layer& layer = tile_->layers[id - id_of_layer(0)];
    const Tile::Area& area = tile_->phases[layer.phase].area;
    return {layer.type, {area.bottom - area.top, area.right - layer.first_column}, 1, layer.pitch, layer.offset};
  }

 private:
  const Program& program_;
  const Tile* tile_;
  FrameRows frame_rows_;
};

}  // namespace pipeline_runtime::cuda
