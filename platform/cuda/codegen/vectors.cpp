#include "platform/cuda/codegen/vectors.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "runtime/formula/math.hpp"
#include "runtime/formula/scalar.hpp"

namespace pipeline_runtime::cuda {
namespace {

/// A tensor, a row, a base and an offset.
using Key = std::tuple<TensorId, Identity, Identity, std::int64_t>;

/// What a zero border reads outside is never used, so that need not be the edge's pixel.
Value unbordered(const Value& index) {
  const bool is_free = index->op == Op::border && index->border == Border::zero;
  return is_free && !index[0]->is_wide() ? unbordered(index[0]) : index;
}

struct Access {
  Access(const Value& value, const Rows& rows, const std::optional<PassedWords>& passed_words)
      : load(value), tensor(value->number), size(size_of(rows.type)), pitch(rows.pitch), is_bare(rows.bare_row_bytes) {
    const Address address = address_of(rows.shape, load->operands);
    row = address.row;
    start = split_offset((address.column * rows.channels + address.channel) * size);
    free_start = split_offset((unbordered(address.column) * rows.channels + address.channel) * size);
    if (passed_words && is_bare && start.base == passed_words->base &&
        (row->varies & (kVariesWithX | kVariesWithData)) == 0)
      passing_base = passed_words->passing_base;
  }

  /// The widest aligned vector that holds it.
  [[nodiscard]] std::int64_t width() const {
    const std::int64_t widest = std::max(std::gcd(start.base->multiple, kRowAlignment), size);
    return is_bare && !passing_base && size < kWordBytes && is_loaded_singly(widest, size) ? size : widest;
  }
  [[nodiscard]] std::int64_t aligned() const { return scalar::floor_divide(start.offset, width()) * width(); }
  [[nodiscard]] Key vector() const { return {tensor, row->identity, start.base->identity, aligned()}; }
  [[nodiscard]] Key run() const { return {tensor, row->identity, free_start.base->identity, 0}; }

  Value load;
  TensorId tensor;
  Value row;
  std::int64_t size = 0;
  std::int64_t pitch = 0;
  bool is_bare = false;
  Offset start;
  Offset free_start;
  std::optional<Value> passing_base;
};

void widen(Range& bytes, std::int64_t first, std::int64_t size) {
  bytes = {std::min(bytes.low, first), std::max(bytes.high, first + size - 1)};
}

/// Adds accesses that differ by constants as one unaligned vector, if that saves a third of their loads.
void add_run(const std::vector<const Access*>& run, Vectors& vectors) {
  const Access& any = *run.front();
  Range used{any.free_start.offset, any.free_start.offset};
  std::set<Key> otherwise;
  for (const Access* access : run) {
    widen(used, access->free_start.offset, access->size);
    otherwise.insert(access->vector());
  }
  const std::int64_t bytes = used.high - used.low + 1;
  const std::int64_t words = ceil_div(bytes + kWordBytes - any.size, kWordBytes);
  if (any.size >= kWordBytes || 3 * words > 2 * std::ssize(otherwise)) return;

  VectorLoad load{any.tensor, any.row, any.free_start.base, used.low, bytes};
  for (std::int64_t i = 0; i < words; ++i)
    load.words.push_back(clamp(((load.base + load.offset) / kWordBytes + i) * kWordBytes, 0, any.pitch - kWordBytes));
  for (const Access* access : run)
    vectors.elements[access->load] = {vectors.loads.size(), access->free_start.offset - used.low};
  vectors.loads.push_back(std::move(load));
}

/// Adds accesses that share an aligned vector, as the narrowest one that holds them.
void add_vector(const std::vector<const Access*>& together, Vectors& vectors) {
  const Access& any = *together.front();
  Range used{any.start.offset, any.start.offset};
  for (const Access* access : together) widen(used, access->start.offset, access->size);
  VectorLoad load{any.tensor, any.row, any.start.base, any.aligned(), any.width(), {}, any.passing_base};
  while (load.bytes > 1) {
    const std::int64_t middle = load.offset + load.bytes / 2;
    if (used.low < middle && used.high >= middle) break;
    if (used.low >= middle) load.offset = middle;
    load.bytes /= 2;
  }
  for (const Access* access : together)
    vectors.elements[access->load] = {vectors.loads.size(), access->start.offset - load.offset};
  vectors.loads.push_back(std::move(load));
}

}  // namespace

Vectors group_loads(const std::vector<Value>& values, const KernelMemory& memory,
                    const std::optional<PassedWords>& passed_words) {
  std::vector<Access> accesses;
  for (const Value& value : values) {
    if (value->op == Op::load) accesses.emplace_back(value, memory[value->number], passed_words);
  }
  Vectors vectors;
  const auto add_the_rest = [&](auto place_of, auto add) {
    std::map<Key, std::vector<const Access*>> groups;
    for (const Access& access : accesses) {
      if (!vectors.elements.contains(access.load)) groups[(access.*place_of)()].push_back(&access);
    }
    for (const auto& [place, group] : groups) add(group, vectors);
  };
  add_the_rest(&Access::run, add_run);
  add_the_rest(&Access::vector, add_vector);
  return vectors;
}

}  // namespace pipeline_runtime::cuda
