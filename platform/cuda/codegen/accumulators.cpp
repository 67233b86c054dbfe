#include "platform/cuda/codegen/accumulators.hpp"

#include "platform/cuda/codegen/unroll.hpp"

namespace pipeline_runtime::cuda {
namespace {

/// Of whole accumulators, and their spare slots. More would leave an SM room for too few blocks.
constexpr std::int64_t kMaxWholeBytes = (32 << 10) + 256;

/// A slot as what depends on the row alone, plus the rest.
struct SlotParts {
  Value of_row;
  Value rest;
};

SlotParts split_by_row(const Value& slot) {
  if ((slot->varies & ~kVariesWithY) == 0) return {slot, 0};
  if (slot->op == Op::add) {
    const SlotParts a = split_by_row(slot[0]);
    const SlotParts b = split_by_row(slot[1]);
    return {a.of_row + b.of_row, a.rest + b.rest};
  }
  if (slot->op != Op::multiply || !slot[1]->is_constant()) return {0, slot};
  const SlotParts a = split_by_row(slot[0]);
  return {a.of_row * slot[1], a.rest * slot[1]};
}

}  // namespace

AccumulatorCopies place_accumulators(Formula& formula, const Schedule& schedule, const Program& program,
                                     std::int64_t start) {
  const auto* patch = std::get_if<Patch>(&schedule.shape);
  AccumulatorCopies placed;
  placed.start = placed.end = start;
  for (Scatter& scatter : formula.scatters) {
    const TensorEntry& tensor = program.tensors[scatter.tensor];
    const auto bytes_of = [&](std::int64_t slots) { return round_up((slots + 1) * size_of(tensor.spec.type), 8); };
    const auto known = std::ranges::find(placed.copies, scatter.tensor, &AccumulatorCopies::Copy::tensor);
    if (known != placed.copies.end() && !known->first) {
      placed.of_scatter.emplace_back(known - placed.copies.begin());
      continue;
    }
    AccumulatorCopies::Copy copy{scatter.tensor, scatter.combine, tensor.slots(), placed.end};
    bool fits = placed.end + bytes_of(copy.slots) <= std::min(placed.start + kMaxWholeBytes, kMaxSharedBytes);
    if (!fits && patch != nullptr && formula.domain[2] * formula.domain[3] == 1) {
      const auto [of_row, rest] = split_by_row(scatter.slot);
      const std::int64_t reached = rest->range.high + 1;
      const Value band = coordinate(PlaceAxis::band, {0, patch->patches(formula.domain)[1] - 1}) * patch->rows;
      // A band may cross from one row's slots into the next's.
      copy.slots = std::min(2 * reached,
                            (kMaxSharedBytes - start) / std::ssize(formula.scatters) / size_of(tensor.spec.type) - 2);
      copy.first = moved_to({0, band, 0, 0})(of_row);
      fits = rest->range.low >= 0 && reached <= copy.slots && copy.slots < tensor.slots() &&
             placed.end + bytes_of(copy.slots) <= kMaxSharedBytes;
      if (fits) scatter.slot = expect(of_row - *copy.first, {0, copy.slots - reached}) + rest;
    }
    placed.of_scatter.push_back(fits ? std::optional(placed.copies.size()) : std::nullopt);
    if (!fits) continue;
    placed.end += bytes_of(copy.slots);
    placed.copies.push_back(std::move(copy));
  }
  return placed;
}

}  // namespace pipeline_runtime::cuda
