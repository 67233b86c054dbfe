#include "runtime/plan/schedule/workload.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "runtime/plan/pattern.hpp"
#include "runtime/plan/schedule/stores.hpp"

namespace pipeline_runtime {
namespace {

constexpr std::size_t kMaxValuesOfMappedRows = 24;
constexpr std::size_t kMaxTapsOfOneBody = 100;

constexpr Work floating(double count) { return {count, 0, 0}; }
constexpr Work integer(double count) { return {count, count, 0}; }

void append_needed(const std::vector<Value>& roots, const IsGiven& is_given, std::unordered_set<Value>& seen,
                   std::vector<Value>& order) {
  for (const Value& value : roots) {
    if (!seen.insert(value).second) continue;
    if (!is_given || !is_given(value)) append_needed(value->operands, is_given, seen, order);
    order.push_back(value);
  }
}

std::vector<Value> needed_values(const std::vector<Value>& roots, const IsGiven& is_given) {
  std::unordered_set<Value> seen;
  std::vector<Value> order;
  append_needed(roots, is_given, seen, order);
  return order;
}

/// For each of `count` results along a line, which share what they can of their `length` taps.
double per_result(double length, double count, double each_later) {
  return std::min(length - 1, (length - 1 + each_later * (count - 1)) / count);
}

/// For a pixel. It follows platform/cuda/codegen/windows.cpp.
Work work_of_window(const Value& window, bool is_paired, bool reads_pairs, double columns, double rows) {
  const Stencil& stencil = *window->stencil;
  const auto taps = static_cast<double>(stencil.taps.size());
  const double share = is_paired ? 0.5 : 1;
  const bool is_along_x = stencil.reach.x > 0;
  const double count = is_along_x ? columns : rows;
  const double realigning = is_paired && is_along_x ? 1 : 0;
  switch (stencil.reduction) {
    case Reduction::dot: {
      // A loop loads its weights, and may convert its pixels, for each row.
      const double for_each_row = (loops_over_rows(stencil) ? 1 : 0) + (window[0]->real ? 0 : 2);
      return floating(taps * (1 + for_each_row / columns));
    }
    case Reduction::median: {
      const double sorting = (stencil.reach.x == 1 ? 6 : 18) * (rows + 2 * stencil.reach.y) / rows;
      return integer((sorting + (stencil.reach.x == 1 ? 11 : 46) * (rows == 1 ? 2 : 1) + realigning) * share);
    }
    case Reduction::sum:
      if (sums_bytes_by_four(window)) return {taps / 4 + 1.5 + taps / rows / 2, taps / 4 + 1, 0};
      if (stencil.is_run && is_paired)
        return integer((per_result(taps, count / (1 + realigning), 3) / 2 + realigning) / 2);
      if (stencil.is_run) return integer(per_result(taps, count, reads_pairs ? 4 : 2) / 2);
      return {(taps + realigning) * (reads_pairs ? 0.5 : 1), taps * (reads_pairs ? 0.4 : 0.5), 0};
    default:
      if (!stencil.is_run) return integer(taps * share / 2);  // It joins other rows' extremes, three at a time.
      if (realigning == 0) return integer(per_result(taps, count, 3) * share);
      return integer((per_result(std::floor(taps / 2), count / 2 + 1, 3) * (1 + 2 / count) + 3.5) / 2);
  }
}

Work work_of_load(const Value& load, const Subject& subject) {
  const Spec& spec = subject.program.tensors[load->number].spec;
  const auto bytes = static_cast<double>(size_of(spec.type));
  if (!follows_x(address_of(spec.shape, load->operands).column)) return {3, 1.5, 1};
  const double unpacking = bytes >= 4 ? 0 : subject.pairing.fits(load) && spec.channels() == 1 ? 0.6 : 1;
  return {unpacking, unpacking, bytes / 4};
}

/// What a thread's bytes of an unaligned row take more. It follows platform/cuda/codegen/select_any_row.cpp.
Work work_of_realigning(std::int64_t bytes, std::int64_t size) {
  const auto words = static_cast<double>(ceil_div(bytes, kWordBytes));
  const bool is_shifted = !is_loaded_singly(bytes, size);
  const std::int64_t piece = is_shifted ? bytes_of_piece(bytes, bytes) : std::min(size, kWordBytes);
  const auto loads = static_cast<double>(ceil_div(bytes, piece) + (is_shifted ? 1 : 0));
  const double more = std::max(loads - static_cast<double>(accesses_for(bytes)), 0.0);
  const double shifting = is_shifted ? (2 + words) * (piece == kPairBytes ? 2 : 1) : 0;
  // Each of the warp's loads takes a turn for each line that its lanes reach.
  return {more + shifting, shifting, more * words};
}

/// For a row. At the image's edges a few lanes pick other columns, and more do where patches are narrow.
Work work_of_shuffles(double reach, double words, double columns) {
  const double shuffles = 2 * std::ceil(reach * words);
  const double selects = reach * (1.5 + reach / columns);
  return {shuffles + selects, selects, shuffles};
}

Work work_of_arithmetic(const Value& value) {
  if (value->operands.empty() || value->op == Op::tap || value->op == Op::expect || value->op == Op::within) return {};
  if (is_fold(value->op)) return floating(std::ceil(static_cast<double>(value->operands.size()) / 2));
  const auto count = static_cast<double>(instructions_of(value));
  const bool is_full_rate = value->op == Op::multiply || value->op == Op::add || value->op == Op::subtract ||
                            value->op == Op::fma || count > 1;
  return is_full_rate ? floating(count) : integer(count);
}

}  // namespace

Work& Work::operator+=(const Work& other) {
  return *this = {instructions + other.instructions, integer + other.integer, words + other.words};
}

double Work::cycles() const { return 0.8 * std::max({instructions, 2 * integer, 4 * words}) + 0.3 * instructions; }

std::unordered_map<Value, Reach> needs_of(const std::vector<Value>& roots, const IsGiven& is_given) {
  std::unordered_map<Value, Reach> needs;
  const std::vector<Value> values = needed_values(roots, is_given);
  for (auto value = values.rbegin(); value != values.rend(); ++value) {
    const Reach need = needs[*value] + reach_of(*value);
    if (is_given && is_given(*value)) continue;
    for (const Value& operand : (*value)->operands) needs[operand].cover(need);
  }
  return needs;
}

bool maps_its_rows(const Value& source, const Program& program) {
  if (source->tap_depth > 0 || source->fold_depth > 0 || source->depth > std::int64_t{kMaxValuesOfMappedRows})
    return false;
  const std::vector<Value> values = needed_values({source}, nullptr);
  return values.size() <= kMaxValuesOfMappedRows && std::ranges::none_of(values, [&](const Value& value) {
           if (value->op != Op::load) return instructions_of(value) > 1;
           return !follows_x(address_of(program.tensors[value->number].spec.shape, value->operands).column);
         });
}

bool loops_over_rows(const Stencil& stencil) {
  // A weight of 0 stands for a missing tap there.
  return stencil.reduction == Reduction::dot && stencil.taps.size() > kMaxTapsOfOneBody && stencil.reach.x > 0 &&
         stencil.rows.high - stencil.rows.low > 4 &&
         std::ranges::none_of(stencil.taps, [](const Tap& tap) { return tap.weight == 0; });
}

Subject::Subject(const Formula& its_formula, const Program& its_program, FrameRows its_frame_rows)
    : formula(its_formula),
      program(its_program),
      frame_rows(its_frame_rows),
      pairing(its_formula),
      halo(its_formula.halo()),
      sources(tapped_values(its_formula)) {
  for (const TensorId id : formula.reads()) bytes_read += program.tensors[id].layout().payload_bytes();
  for (const TensorId id : formula.writes()) bytes_written += program.tensors[id].layout().payload_bytes();
}

Workload::Workload(const Subject& subject, const std::vector<Value>& roots, Neighbours neighbours,
                   const IsGiven& is_layer, std::int64_t narrowest_layer)
    : neighbours_(neighbours) {
  const std::unordered_map<Value, Reach> needs = needs_of(roots, is_layer);
  std::unordered_map<Value, Reach> tapped;
  double steps = 1;
  for (const Value& value : needed_values(roots, is_layer)) {
    if (value->op == Op::counter) steps = std::max(steps, static_cast<double>(value->number));
    if ((value->varies & kVariesWithPosition) == 0) continue;
    Entry entry{value, needs.at(value)};
    if (is_fold(value->op)) entry.trips = static_cast<double>(value->number);
    if ((value->varies & kVariesWithCounter) != 0) entry.trips = steps;
    entry.is_paired = subject.pairing.computes_pairs(value);
    if (is_layer && is_layer(value)) {
      const bool is_narrow = value->range.within(range_of(Type::u8)) && !value->real;
      const double bytes = is_narrow ? static_cast<double>(narrowest_layer) : 4 * subject.words_of(value);
      entry.each = {bytes / 16 + (bytes == 1 ? 0.5 : 0), bytes == 1 ? 0.5 : 0, bytes / 4};
    } else if (value->op == Op::load) {
      const TensorEntry& tensor = subject.program.tensors[value->number];
      const Address address = address_of(tensor.spec.shape, value->operands);
      entry.each = work_of_load(value, subject);
      if (address.channel == 0 && follows_x(address.column))
        entry.loaded_bytes = tensor.layout().channels * size_of(tensor.spec.type);
      if (subject.is_bare(value->number)) entry.unaligned_size = size_of(tensor.spec.type);
      loaded_halo_ = std::max(loaded_halo_, entry.need.y);
    } else if (value->op == Op::window) {
      entry.is_window = true;
      entry.reads_pairs = subject.pairing.fits(value[0]) && (entry.is_paired || value->stencil->reach.x > 0);
      entry.shuffled = value->stencil->reach;
      if (neighbours == Neighbours::in_shared_memory && loops_over_rows(*value->stencil))
        entry.trips = static_cast<double>(value->stencil->rows.high - value->stencil->rows.low + 1);
    } else if (value->op == Op::tap) {
      // The taps on a value share their shuffles, so only the first pays.
      if (tapped.try_emplace(value[0]).second) entry.shuffled = subject.sources.at(value[0]);
    } else {
      entry.each = work_of_arithmetic(value) * (entry.is_paired ? 0.6 : 1);
    }
    if (reads_neighbours(value) && neighbours != Neighbours::in_shared_memory) {
      entry.shuffled_words = subject.words_of(value[0]);
      // In a patch at the image's top or bottom, rows are picked too.
      if (neighbours == Neighbours::recomputed && !maps_its_rows(value[0], subject.program))
        entry.each += integer(entry.shuffled.y * entry.shuffled_words / 3);
    }
    has_two_versions_ = has_two_versions_ || value->op == Op::expect;
    entries_.push_back(std::move(entry));
  }
  add_totals(subject, is_layer);
}

/// Only the windows on what is loaded count. What they feed is used up as it comes.
void Workload::add_totals(const Subject& subject, const IsGiven& is_layer) {
  std::unordered_map<Value, double> by_source;
  for (const Entry& entry : entries_) {
    if (!entry.is_window || (entry.value[0]->tap_depth > 0 && !(is_layer && is_layer(entry.value[0])))) continue;
    const Stencil& stencil = *entry.value->stencil;
    const double words = subject.words_of(entry.value) * (stencil.reduction == Reduction::median ? 4 : 1);
    double& totals = by_source[entry.value[0]];
    // A run's extreme also keeps the taps that only its first results have. Those of a round window take turns.
    const bool keeps_taps = stencil.is_run && stencil.reduction != Reduction::sum;
    totals = stencil.reduction == Reduction::dot ? totals + words
                                                 : std::min(totals + (keeps_taps ? 1.25 : 1) * words, 3 * words);
  }
  for (const auto& [source, totals] : by_source) totals_ += totals;
}

Work Workload::total(int columns, int rows, bool counts_trips) const {
  const bool has_row_loop = std::ranges::any_of(entries_, [](const Entry& e) { return e.is_window && e.trips > 1; });
  Work total;
  for (const Entry& entry : entries_) {
    const double across = columns + (neighbours_ == Neighbours::in_shared_memory ? 2 * entry.need.x : 0);
    const double down = rows + (neighbours_ == Neighbours::kept ? 0 : 2 * entry.need.y);
    const double lines = (entry.value->varies & kVariesWithY) != 0 ? down : 1;
    const double pixels = lines * ((entry.value->varies & kVariesWithX) != 0 ? across : 1);
    if (entry.is_window) {
      total += work_of_window(entry.value, entry.is_paired, entry.reads_pairs, columns, down) *
               (pixels / (counts_trips ? 1 : entry.trips));
    }
    const bool is_read_in_loop = !counts_trips && has_row_loop && entry.need.y > 0;
    total += entry.each * (pixels * (is_read_in_loop ? 1 / down : counts_trips && !entry.is_window ? entry.trips : 1));
    if (entry.shuffled_words > 0)
      total += work_of_shuffles(entry.shuffled.x, entry.shuffled_words, columns) * (lines + 2 * entry.shuffled.y);
    if (entry.loaded_bytes > 0) {
      const double address = entry.need.y > 0 ? 5 : 3;
      const auto accesses = static_cast<double>(accesses_for(columns * entry.loaded_bytes));
      total += Work{address + accesses, address - 1, accesses / 2} * lines;
      // A patch keeps its rows in both versions, so only a tile's phase counts this as code.
      if (entry.unaligned_size > 0 && (counts_trips || neighbours_ == Neighbours::in_shared_memory))
        total += work_of_realigning(columns * entry.loaded_bytes, entry.unaligned_size) * lines;
    }
  }
  return total;
}

Work Workload::of_patch(int columns, int rows) const { return total(columns, rows, true); }

double Workload::code_of_patch(int columns, int rows) const {
  return total(columns, rows, false).instructions * (has_two_versions_ ? 1.6 : 1);
}

bool Workload::loads_one_word(int columns) const {
  return std::ranges::any_of(entries_, [&](const Entry& entry) {
    return entry.unaligned_size > 0 && entry.unaligned_size < kWordBytes && columns * entry.loaded_bytes == kWordBytes;
  });
}

double Workload::totals_of_patch(int columns, int rows) const { return totals_ * columns * rows; }

std::int64_t widest_store(const Subject& subject, int columns) {
  std::int64_t bytes = 0;
  for (const Store& store : subject.formula.stores)
    bytes = std::max(bytes, stored_bytes(subject.program.tensors[store.tensor], columns));
  return bytes;
}

double store_passes(const Subject& subject, int columns) {
  double passes = 1;
  for (const Store& store : subject.formula.stores) {
    const std::int64_t bytes = stored_bytes(subject.program.tensors[store.tensor], columns);
    if (!is_staged(bytes)) passes = std::max(passes, static_cast<double>(accesses_for(bytes)));
  }
  return passes;
}

Work work_of_results(const Subject& subject, int columns) {
  Work work = Work{4, 2, 2} * static_cast<double>(subject.formula.scatters.size() * columns);
  for (const Store& store : subject.formula.stores) {
    const TensorEntry& tensor = subject.program.tensors[store.tensor];
    const auto bytes = static_cast<double>(size_of(tensor.spec.type));
    const double packing = bytes < 4 ? 0.5 : 0;
    work += Work{packing + bytes / 8, packing, bytes / 4} * static_cast<double>(store.channels.size() * columns);
    const std::int64_t row_bytes = stored_bytes(tensor, columns);
    const auto accesses = static_cast<double>(accesses_for(row_bytes));
    if (is_staged(row_bytes)) work += Work{2 + 3 * accesses, accesses, static_cast<double>(row_bytes) / 2};
  }
  return work;
}

}  // namespace pipeline_runtime
