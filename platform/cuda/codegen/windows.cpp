#include "platform/cuda/codegen/windows.hpp"

#include <algorithm>
#include <numeric>

#include "platform/cuda/codegen/pairs.hpp"
#include "runtime/formula/scalar.hpp"
#include "runtime/formula/sorting.hpp"

namespace pipeline_runtime::cuda {
namespace {

std::int64_t floor_divide(std::int64_t a, std::int64_t b) { return scalar::floor_divide(a, b); }

/// The extreme of `length` items from `first` on, by van Herk's way: those up to a split are taken backwards and the
/// rest forwards, so all results that have the same split share both chains. `firsts` are those of all results.
template <class Item, class Take>
Value extreme_of_run(std::int64_t first, std::int64_t length, Range firsts, Item item, Take take) {
  const std::int64_t group = firsts.low + floor_divide(first - firsts.low, length + 1) * (length + 1);
  const std::int64_t split = std::clamp(std::min(group + length, firsts.high), first, first + length);
  std::optional<Value> before;
  std::optional<Value> after;
  for (std::int64_t i = split - 1; i >= first; --i) before = before ? take(*before, item(i)) : item(i);
  for (std::int64_t i = split; i < first + length; ++i) after = after ? take(*after, item(i)) : item(i);
  return before && after ? take(*before, *after) : before ? *before : after.value();
}

class WindowWriter {
 public:
  WindowWriter(Pixels& pixels, const Value& window, Spot spot)
      : pixels_(pixels),
        window_(window),
        stencil_(*window->stencil),
        spot_(spot),
        samples_(range_of_samples(*window)) {}

  Value run() {
    switch (stencil_.reduction) {
      case Reduction::dot: return dot();
      case Reduction::sum: return is_pair() ? sum() : within(sum(), window_->range);
      default: return is_pair() ? pairs::unbiased(ranked(), samples_) : ranked();
    }
  }

 private:
  [[nodiscard]] bool is_pair() const { return spot_.width == Width::two; }
  [[nodiscard]] bool is_along_x() const { return stencil_.reach.x > 0; }
  Value sample(const Tap& tap) { return pixels_.sample(window_, spot_.moved(tap.dx, tap.dy)); }

  Value dot() {
    if (loops_over_rows(stencil_) && pixels_.sample_in_loop(window_, spot_.column, 0)) return dot_by_rows();
    std::vector<Value> terms;
    for (const Tap& tap : stencil_.taps) terms.insert(terms.end(), {tap.weight, sample(tap)});
    return fold_unrolled(Op::fold_dot, terms);
  }

  /// A missing tap adds -0 times +0, which changes no total.
  Value dot_by_rows() {
    const WeightTable table(stencil_);
    const std::int64_t width = std::ssize(table.columns);
    const Value& source = window_[0]->op == Op::to_float ? window_[0][0] : window_[0];
    const bool is_never_negative = source->range.low >= 0 && !source->real;
    return fold(Op::fold_dot, table.rows, [&](const Value& step) {
      const Value row = step * table.row_step + (stencil_.rows.low + spot_.row);
      std::vector<Value> terms;
      for (std::int64_t i = 0; i < width; ++i) {
        const Value weight =
            make(Op::native, {step * width + i},
                 {.number = static_cast<std::int64_t>(Opcode::weight), .is_real = true, .stencil = window_->stencil});
        const Value sample =
            pixels_.sample_in_loop(window_, spot_.column + static_cast<int>(table.columns[i]), row).value();
        bool has_no_zero = true;
        for (std::int64_t at = i; at < std::ssize(table.weights); at += width)
          has_no_zero = has_no_zero && table.weights[at] != 0;
        terms.insert(terms.end(),
                     {weight, has_no_zero || is_never_negative ? sample : select(equal(weight, 0), 0, sample)});
      }
      return terms;
    });
  }

  /// A long run is the spot before's sum, with the taps that enter and without those that leave.
  Value sum() {
    const std::int64_t stride = is_pair() && is_along_x() ? 2 : 1;
    const bool has_earlier = is_along_x() ? spot_.column > 0 : spot_.row > pixels_.rows_of(window_).low;
    if (!stencil_.is_run || !has_earlier || std::ssize(stencil_.taps) <= 2 * stride + 1) return weigh(stencil_.taps, 0);
    const std::int64_t dx = is_along_x() ? 1 : 0;
    const std::int64_t dy = 1 - dx;
    const Tap& first = stencil_.taps.front();
    std::vector<Tap> changes(stencil_.taps.end() - stride, stencil_.taps.end());
    for (std::int64_t i = 1; i <= stride; ++i)
      changes.push_back({first.dx - i * dx, first.dy - i * dy, 0, -first.weight});
    return weigh(changes, pixels_.at(window_, spot_.moved(-stride * dx, -stride * dy)));
  }

  Value weigh(const std::vector<Tap>& taps, const Value& start) {
    if (sums_bytes_by_four(window_)) return weigh_by_four();
    const auto weighs_within = [&](Type type) {
      return std::ranges::all_of(taps, [&](const Tap& tap) {
        return Range{weight_of(tap), weight_of(tap)}.within(range_of(type));
      });
    };
    if (!is_pair() && stencil_.reach.y == 0 && pixels_.subject.pairing.fits(window_[0]) && samples_.low >= 0 &&
        !window_->is_wide() && (weighs_within(Type::u8) || weighs_within(Type::i8))) {
      return weigh_by_two(taps, start, weighs_within(Type::u8) ? Opcode::dot_low_bytes : Opcode::dot_signed_bytes);
    }
    std::vector<std::pair<std::int64_t, Value>> terms;
    terms.reserve(taps.size());
    for (const Tap& tap : taps) terms.emplace_back(weight_of(tap), sample(tap));
    if (is_pair()) return pairs::add(start, sum_by_weight(std::move(terms), pairs::add, pairs::scale));
    return start + sum_by_weight(std::move(terms), std::plus<>(), std::multiplies<>());
  }

  static std::int64_t weight_of(const Tap& tap) { return static_cast<std::int64_t>(tap.weight); }

  /// One instruction weighs both halves of a pair.
  Value weigh_by_two(const std::vector<Tap>& taps, Value total, Opcode dot) {
    std::map<std::int64_t, std::int64_t> weights;
    for (const Tap& tap : taps) {
      const std::int64_t column = spot_.column + tap.dx;
      weights[column & ~1] += (weight_of(tap) & UINT8_MAX) << (8 * (column & 1));
    }
    for (const auto& [column, both] : weights)
      total = native(dot, {pixels_.sample(window_, {static_cast<int>(column), spot_.row, Width::two}), both, total});
    return total;
  }

  /// One instruction weighs four rows' bytes, and all results of a column share those words.
  Value weigh_by_four() {
    const Range results = hull(pixels_.rows_of(window_), {spot_.row, spot_.row});
    const Range rows = {results.low + stencil_.rows.low, results.high + stencil_.rows.high};
    std::map<std::int64_t, std::uint32_t> weights;
    for (const Tap& tap : stencil_.taps) {
      const std::int64_t row = spot_.row + tap.dy - rows.low;
      weights[row / 4] += static_cast<std::uint32_t>(weight_of(tap)) << (8 * (row % 4));
    }
    Value total = 0;
    for (const auto& [word, four] : weights) {
      std::vector<Value> bytes;
      for (std::int64_t row = rows.low + 4 * word; bytes.size() < 4; ++row)
        bytes.push_back(pixels_.sample(window_, {spot_.column, static_cast<int>(std::min(row, rows.high))}));
      total = native(Opcode::dot_bytes, {native(Opcode::join_bytes, bytes), static_cast<std::int32_t>(four), total});
    }
    return total;
  }

  /// A sample for comparing.
  Value item(std::int64_t column, std::int64_t row) {
    const Value sample = pixels_.sample(window_, {static_cast<int>(column), static_cast<int>(row), spot_.width});
    return is_pair() ? pairs::biased(sample, samples_) : sample;
  }

  Value ranked() {
    const Comparator compare = is_pair() ? pairs::extreme : compare_plainly;
    if (stencil_.reduction == Reduction::median) {
      const auto top = static_cast<int>(pixels_.rows_of(window_).low);
      return median_of_square(
          stencil_.reach.x, spot_.column, spot_.row - top, [&](int column, int row) { return item(column, row + top); },
          compare);
    }
    const auto take = [&](const Value& a, const Value& b) {
      return compare(stencil_.reduction == Reduction::min ? Op::min : Op::max, a, b);
    };
    const std::int64_t length = std::ssize(stencil_.taps);
    if (!stencil_.is_run) {
      std::optional<Value> extreme;
      for (const Tap& tap : stencil_.taps) {
        const Value next = item(spot_.column + tap.dx, spot_.row + tap.dy);
        extreme = extreme ? take(*extreme, next) : next;
      }
      return extreme.value();
    }
    if (!is_along_x()) {
      const Range rows = pixels_.rows_of(window_);
      const std::int64_t top = stencil_.rows.low;
      return extreme_of_run(
          spot_.row + top, length, {rows.low + top, rows.high + top},
          [&](std::int64_t row) { return item(spot_.column, row); }, take);
    }
    const std::int64_t left = stencil_.columns.low;
    if (is_pair() && length > 1) return extreme_of_pairs(length, take);
    return extreme_of_run(
        spot_.column + left, length, {left, left + pixels_.columns - 1},
        [&](std::int64_t column) { return item(column, spot_.row); }, take);
  }

  /// Even and odd taps apart: both are runs of aligned pairs, and only their extreme has to change halves.
  template <class Take>
  Value extreme_of_pairs(std::int64_t length, Take take) {
    const std::int64_t left = stencil_.columns.low;
    const auto aligned = [&](std::int64_t column) {
      return extreme_of_run(
          column / 2, length / 2, {floor_divide(left, 2), floor_divide(left + pixels_.columns, 2)},
          [&](std::int64_t pair) { return item(2 * pair, spot_.row); }, take);
    };
    const auto every_other = [&](std::int64_t column) {
      if (column % 2 == 0) return aligned(column);
      if (length / 2 == 1) return item(column, spot_.row);
      const Range halves = {0, kLargestOrderedHalf};
      return pairs::join(pairs::half(aligned(column - 1), 1, halves), pairs::half(aligned(column + 1), 0, halves));
    };
    const std::int64_t first = spot_.column + left;
    const Value most = take(every_other(first), every_other(first + 1));
    return length % 2 == 0 ? most : take(most, item(first + length - 1, spot_.row));
  }

  Pixels& pixels_;
  const Value& window_;
  const Stencil& stencil_;
  Spot spot_;
  Range samples_;
};

}  // namespace

Value write_window(Pixels& pixels, const Value& window, Spot spot) { return WindowWriter(pixels, window, spot).run(); }

WeightTable::WeightTable(const Stencil& stencil) {
  for (const Tap& tap : stencil.taps) {
    columns.push_back(tap.dx);
    row_step = std::gcd(row_step, tap.dy - stencil.rows.low);
  }
  std::ranges::sort(columns);
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
  rows = (stencil.rows.high - stencil.rows.low) / row_step + 1;
  weights.assign(rows * columns.size(), -0.0F);
  for (const Tap& tap : stencil.taps) {
    const auto column = std::ranges::lower_bound(columns, tap.dx) - columns.begin();
    weights[(tap.dy - stencil.rows.low) / row_step * std::ssize(columns) + column] = tap.weight;
  }
}

}  // namespace pipeline_runtime::cuda
