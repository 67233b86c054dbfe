#include "runtime/plan/pattern.hpp"
#include "runtime/plan/schedule/small_patch.hpp"

namespace pipeline_runtime {

/// A table up to this size stays in the L1 cache, wherever neighbouring pixels read it.
constexpr std::int64_t kMaxCachedTableBytes = 128 << 10;

void add_traits(const Formula& formula, const Program& program, Traits& traits) {
  const auto note_pixel = [&](TensorId id) {
    const TensorEntry& tensor = program.tensors[id];
    traits.widest_pixel = std::max(traits.widest_pixel, tensor.layout().channels * size_of(tensor.spec.type));
  };
  int folds = 0;
  for (const Value& value : formula.values()) {
    folds += is_fold(value->op) ? 1 : 0;
    if (value->op != Op::load || (value->varies & kVariesWithX) == 0) continue;
    const TensorEntry& tensor = program.tensors[value->number];
    const Address address = address_of(tensor.spec.shape, value->operands);
    const bool is_lookup = tensor.spec.rank() == 1 || ((address.column->varies & kVariesWithData) != 0 &&
                                                       tensor.layout().bytes() <= kMaxCachedTableBytes);
    const bool is_own_plane = std::ranges::count(value->operands, position_in(formula.domain)[2]) > 0;
    traits.shares_planes = traits.shares_planes || (formula.domain[2] > 1 && !is_own_plane);
    if ((address.column->varies & kVariesWithX) == 0) {
      traits.transposes = true;
    } else if (follows_x(address.column)) {
      note_pixel(value->number);
      traits.shrinks = traits.shrinks || step_along_x(address.column) > 1;
    } else if (!is_lookup) {
      traits.gathers = true;
      traits.bends = traits.bends || (address.column->varies & (kVariesWithY | kVariesWithData)) != 0;
    }
  }
  for (const Store& store : formula.stores) note_pixel(store.tensor);
  traits.work = std::max(traits.work, work_of(formula));
  traits.scatters = traits.scatters || !formula.scatters.empty();
  traits.folds = std::max(traits.folds, folds);
}

}  // namespace pipeline_runtime
