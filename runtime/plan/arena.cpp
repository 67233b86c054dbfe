#include "runtime/plan/arena.hpp"

#include <algorithm>
#include <map>

#include "runtime/plan/dataflow.hpp"

namespace pipeline_runtime {
namespace {

/// What cuMemAlloc gives, and a multiple of every cache line.
constexpr std::int64_t kTensorAlignment = 256;
/// Beyond this many, the lowest bytes take no more tensors, which keeps the search linear in their number.
constexpr std::size_t kMaxOpenSpans = 256;

std::int64_t footprint(const TensorEntry& tensor) { return round_up(tensor.layout().bytes(), kTensorAlignment); }

Region region_of(const TensorEntry& tensor, bool is_used) {
  if (tensor.role == Role::input) return Region::frame;
  if (!is_used && !tensor.is_output) return Region::none;
  if (tensor.role == Role::constant) return Region::constant;
  if (tensor.role == Role::computed) return tensor.is_output ? Region::frame : Region::scratch;
  return Region::state;
}

/// When a tensor is in use.
struct Life {
  Life(TensorId tensor, const Dataflow& flow, const LaunchOrder& order) : writer(flow.writer[tensor].value()) {
    last_uses[order.launches[writer].stream] = writer;
    for (const std::size_t reader : flow.readers[tensor]) last_uses[order.launches[reader].stream] = reader;
  }

  [[nodiscard]] bool ends_before(const Life& other, const LaunchOrder& order) const {
    return std::ranges::all_of(last_uses, [&](const auto& use) { return order.precedes(use.second, other.writer); });
  }

  bool operator<(const Life& other) const { return writer < other.writer; }

  std::size_t writer;
  std::map<int, std::size_t> last_uses;  ///< By stream.
};

/// The tensors that have the same bytes. Each ends before the next, so a newcomer need only fit between two.
using Tenants = std::set<Life>;

bool has_room(const Tenants& tenants, const Life& life, const LaunchOrder& order) {
  const auto next = tenants.lower_bound(life);
  return (next == tenants.end() || life.ends_before(*next, order)) &&
         (next == tenants.begin() || std::prev(next)->ends_before(life, order));
}

/// The largest first, each in the lowest gap between the tensors that may be alive with it.
std::int64_t share_scratch(std::vector<TensorId> tensors, const Program& program, const Dataflow& flow,
                           const LaunchOrder& order, Arena& arena) {
  std::vector<std::int64_t> sizes(program.tensors.size());
  for (const TensorId tensor : tensors) sizes[tensor] = footprint(program.tensors[tensor]);
  std::stable_sort(tensors.begin(), tensors.end(), [&](TensorId a, TensorId b) { return sizes[a] > sizes[b]; });

  std::map<std::pair<std::int64_t, std::int64_t>, Tenants> spans;  // By start and end.
  std::int64_t closed = 0;
  std::int64_t bytes = 0;
  for (const TensorId tensor : tensors) {
    const Life life(tensor, flow, order);
    std::int64_t offset = closed;
    for (const auto& [span, tenants] : spans) {
      if (offset + sizes[tensor] <= span.first) break;
      if (span.second > offset && !has_room(tenants, life, order)) offset = span.second;
    }
    arena.placements[tensor].offset = offset;
    spans[{offset, offset + sizes[tensor]}].insert(life);
    bytes = std::max(bytes, offset + sizes[tensor]);
    if (spans.size() > kMaxOpenSpans) closed = std::max(closed, spans.extract(spans.begin()).key().second);
  }
  return bytes;
}

}  // namespace

std::int64_t Arena::total_bytes(std::int64_t frames_in_flight) const {
  return bytes_of(Region::constant) + 2 * bytes_of(Region::state) + bytes_of(Region::scratch) +
         frames_in_flight * bytes_of(Region::frame);
}

std::int64_t Arena::offset_of(TensorId tensor, std::int64_t copy) const {
  const Placement& placement = placements[tensor];
  switch (placement.region) {
    case Region::state: return bytes_of(Region::constant) + copy * bytes_of(Region::state) + placement.offset;
    case Region::scratch: return total_bytes(0) - bytes_of(Region::scratch) + placement.offset;
    case Region::frame: return total_bytes(copy) + placement.offset;
    default: return placement.offset;
  }
}

Arena place_tensors(const Program& program, const LaunchOrder& order) {
  const Dataflow flow(program);
  Arena arena{std::vector<Arena::Placement>(program.tensors.size())};
  std::vector<TensorId> scratch;
  for (TensorId id = 0; id < std::ssize(program.tensors); ++id) {
    const TensorEntry& tensor = program.tensors[id];
    const bool is_used = flow.writer[tensor.next.value_or(id)] || !flow.readers[id].empty();
    const Region region = arena.placements[id].region = region_of(tensor, is_used);
    std::int64_t& end = arena.region_bytes.at(static_cast<std::size_t>(region));
    if (region == Region::scratch) {
      scratch.push_back(id);
    } else if (tensor.previous) {
      arena.placements[id] = arena.placements[*tensor.previous];
    } else if (region != Region::none) {
      arena.placements[id].offset = end;
      end += footprint(tensor);
    }
  }
  const std::int64_t scratch_bytes = share_scratch(std::move(scratch), program, flow, order, arena);
  arena.region_bytes.at(static_cast<std::size_t>(Region::scratch)) = scratch_bytes;
  return arena;
}

}  // namespace pipeline_runtime
