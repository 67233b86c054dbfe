// What a thread does for one patch, as formulas for each of its pixels. Their coordinates are those of skeleton.cuh's
// Place, and taps and windows have turned into other pixels' values, shuffles, and loads from shared memory.
#pragma once

#include <functional>
#include <vector>

#include "platform/cuda/codegen/kernel_memory.hpp"
#include "platform/cuda/codegen/pixels.hpp"

namespace pipeline_runtime::cuda {

/// The coordinates that a skeleton gives besides x, y, z and w, which count patches or tiles.
enum class PlaceAxis : std::uint8_t {
  is_owned = kFirstFreeAxis,  ///< 0 in the halo, and beyond the domain.
  column,                     ///< In a phase's area, in patches.
  row,
  step,      ///< The patch that a slide has reached.
  band,      ///< The first row of patches that a block takes.
  loaded_x,  ///< Like x, but the lane after a row's last patch has the next one.
};
inline Value coordinate(PlaceAxis axis, Range range) {
  return pipeline_runtime::coordinate(static_cast<int>(axis), range);
}

/// Consecutive elements of a row.
struct RowStore {
  TensorId tensor = 0;
  Value row;
  Value first_element;
  std::vector<Value> elements;
  Value condition;
};

struct PatchScatter : Scatter {
  std::size_t index = 0;  ///< Among the formula's scatters.
  bool as_warp = false;   ///< The slot is the same in all lanes, and the value is 0 where there is none.
};

/// What a thread does when it has computed a row of its patch.
struct PatchRow {
  std::vector<RowStore> stores;
  std::vector<PatchScatter> scatters;

  [[nodiscard]] std::vector<Value> roots() const;
};

/// What a slide keeps from one patch for the next, which reads it as Opcode::carried.
struct Carry {
  Value first;
  Value next;
};

struct Unrolled {
  std::vector<PatchRow> rows;
  std::vector<Carry> carries;

  [[nodiscard]] std::vector<Value> roots() const;
  [[nodiscard]] Unrolled transformed(const std::function<Value(const Value&)>& transform) const;
};

class PhasePlace;

Unrolled unroll_patch(const Subject& subject, const Patch& patch);
Unrolled unroll_slide(const Subject& subject, const Slide& slide);
Unrolled unroll_phase(const Subject& subject, const Tile& tile, std::size_t phase, const KernelMemory& memory);
Unrolled unroll_shuffling_phase(const Subject& subject, const Tile::Phase& shape, const PhasePlace& place);

/// The formula's stores and scatters, for each row of a patch.
std::vector<PatchRow> unroll_results(Pixels& pixels, const Value& is_owned, bool lanes_share_rows);

}  // namespace pipeline_runtime::cuda
