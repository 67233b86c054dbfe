#include "platform/cuda/patch.hpp"

#include <algorithm>
#include <cstdlib>

#include "runtime/plan/pattern.hpp"

namespace pipeline_runtime::cuda {
namespace {

/// Instructions in a patch. More overflow the instruction cache, and take seconds to compile.
constexpr std::int64_t kMaxPatchWork = 6000;
/// Registers for the rows that stencils keep, or for the totals of a loop.
constexpr int kMaxKeptValues = 128;
constexpr int kMaxLoopTotals = 32;
/// Eight columns of more rows no longer fit in 80 registers.
constexpr int kMaxKeptRowsOfWidePatch = 7;
/// With fewer, an SM has too little to do while loads are on their way.
constexpr std::int64_t kWantedWarpsPerSm = 12;

constexpr int kMaxRows = 16;
/// With the halo. More leave the compiler no registers to load ahead.
constexpr int kMaxLoadedRows = 18;
/// Few lanes side by side leave more of them to read along the source's rows.
constexpr int kTransposingLanes = 4;

struct Traits {
  std::int64_t work = 1;
  int kept_rows = 0;
  int folds = 0;
  Reach halo;
  std::int64_t widest_pixel = 1;  ///< In bytes, of what is loaded and stored along x.
  bool gathers = false;           ///< Some neighbouring pixels' loads cannot share a vector.
  bool transposes = false;
  bool scatters = false;
  bool shares_planes = false;
};

/// Whether an index is a small multiple or fraction of x, plus what is the same along a row.
bool follows_x(const Value& index) {
  if (index->op == Op::coordinate) return index->number == 0;
  if (index->op == Op::border) return follows_x(index[0]);
  if (index->op == Op::add) return (index[1]->varies & kVariesWithX) == 0 && follows_x(index[0]);
  const bool is_scaled = index->op == Op::multiply || index->op == Op::divide;
  return is_scaled && index[1]->is_constant() && std::abs(index[1]->number) <= 4 && follows_x(index[0]);
}

void add_traits(const Formula& formula, const Program& program, Traits& traits) {
  const auto note_pixel = [&](TensorId id) {
    const TensorEntry& tensor = program.tensors[id];
    traits.widest_pixel = std::max(traits.widest_pixel, tensor.layout().channels * size_of(tensor.spec.type));
  };
  int folds = 0;
  for (const Value& value : formula.values()) {
    traits.halo = {std::max(traits.halo.x, value->halo_x), std::max(traits.halo.y, value->halo_y)};
    folds += is_fold(value->op) ? 1 : 0;
    if (value->op != Op::load || (value->varies & kVariesWithX) == 0) continue;
    const Address address = address_of(program.tensors[value->number].spec.shape, value->operands);
    const bool is_own_plane = std::ranges::count(value->operands, position_in(formula.domain)[2]) > 0;
    traits.shares_planes = traits.shares_planes || (formula.domain[2] > 1 && !is_own_plane);
    if ((address.column->varies & kVariesWithX) == 0) {
      traits.transposes = true;
    } else if (follows_x(address.column)) {
      note_pixel(value->number);
    } else if (program.tensors[value->number].spec.rank() > 1) {
      traits.gathers = true;
    }
  }
  for (const Store& store : formula.stores) note_pixel(store.tensor);
  traits.work = std::max(traits.work, work_of(formula));
  traits.kept_rows = std::max(traits.kept_rows, kept_rows_of(formula));
  traits.scatters = traits.scatters || !formula.scatters.empty();
  traits.folds = std::max(traits.folds, folds);
}

int power_of_two_above(std::int64_t n, int most) {
  return static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(std::min<std::int64_t>(n, most))));
}

int typical_sm_count(int architecture) {
  const bool is_jetson = architecture == 72 || architecture == 87 || architecture == 110;
  return is_jetson ? 16 : 128;
}

int choose_columns(const Traits& traits, const Domain& domain) {
  int columns = 4;
  if (traits.gathers) {
    columns = 2;
  } else if (traits.widest_pixel <= 3 && traits.folds == 0 && traits.kept_rows <= kMaxKeptRowsOfWidePatch) {
    columns = traits.kept_rows == 0 && traits.widest_pixel == 1 && traits.work <= 32 ? 16 : 8;
  }
  const auto is_too_much = [&] {
    return columns * traits.kept_rows > kMaxKeptValues || columns * traits.folds > kMaxLoopTotals ||
           columns * traits.work * (1 + 2 * traits.halo.y) > kMaxPatchWork;
  };
  while (columns > 1 && is_too_much()) columns /= 2;
  while (traits.halo.x > 4 * columns) columns *= 2;  // At most a quarter of the lanes are halo.
  return std::min(columns, power_of_two_above(domain[0], kMaxPixelGroup));
}

/// Short is fastest, but a stencil's halo rows are computed twice, and a transpose's rows are its vector loads.
int tallest_patch(const Traits& traits) {
  if (traits.halo.y > 0) return std::max(std::min(4 * traits.halo.y, kMaxLoadedRows - 2 * traits.halo.y), 8);
  if (traits.transposes) return traits.widest_pixel == 1 ? kMaxRows : 8;
  return traits.gathers ? 2 : 4;
}

}  // namespace

Patch choose_patch(const std::vector<Formula>& cases, const Program& program, int architecture) {
  Traits traits;
  for (const Formula& formula : cases) add_traits(formula, program, traits);
  const Domain& domain = cases.front().domain;

  Patch patch{.columns = choose_columns(traits, domain)};
  patch.shares_planes = traits.shares_planes && cases.size() == 1;
  if (traits.scatters) patch.threads *= 2;  // Half the blocks have half the accumulators to flush.
  if (traits.halo.x > 0) {
    // In an image narrower than the halo, every tap is mapped back into it.
    patch.halo_lanes = static_cast<int>(std::min(ceil_div(traits.halo.x, patch.columns), patch.patches(domain)[0]));
  } else {
    patch.lanes_x = power_of_two_above(patch.patches(domain)[0], traits.transposes ? kTransposingLanes : kWarpSize);
  }

  patch.rows = std::min(tallest_patch(traits), power_of_two_above(domain[1], kMaxRows));
  const auto halved = [&] { return power_of_two_above(patch.rows, kMaxRows) / 2; };
  const auto is_too_much = [&] {
    return patch.rows * patch.columns * traits.folds > kMaxLoopTotals ||
           patch.columns * traits.work * (patch.rows + traits.halo.y) > kMaxPatchWork;
  };
  while (patch.rows > 1 && is_too_much()) patch.rows = halved();
  // Rows stay even, so that a mosaic's or a chroma plane's phase is a constant.
  while (patch.rows > std::max(traits.halo.y, 1) &&
         patch.tiles(domain) < kWantedWarpsPerSm * typical_sm_count(architecture))
    patch.rows = traits.halo.y > 0 && patch.rows > 2 ? patch.rows - 2 : halved();
  return patch;
}

}  // namespace pipeline_runtime::cuda
