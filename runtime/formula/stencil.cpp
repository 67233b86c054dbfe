#include "runtime/formula/stencil.hpp"

#include <algorithm>
#include <cstdlib>
#include <set>
#include <tuple>

#include "runtime/formula/sorting.hpp"

namespace pipeline_runtime {
namespace {

/// Larger windows are loops: written out, they take seconds to compile and keep too many rows in registers.
constexpr std::size_t kMaxUnrolledTaps = 81;
constexpr std::size_t kMaxUnrolledRows = 9;

using Sequence = std::function<Value(const Value& step)>;

/// A number for each step of a loop: by arithmetic if they are evenly spaced, else from a table.
Sequence sequence_of(const std::vector<double>& numbers, bool is_integer, const TableMaker& tables) {
  const double slope = is_integer && numbers.size() > 1 ? numbers[1] - numbers[0] : 0;
  const auto integer = [](double number) { return static_cast<std::int64_t>(number); };
  bool is_even = true;
  for (std::size_t i = 0; i < numbers.size(); ++i)
    is_even = is_even && numbers[i] == numbers[0] + slope * static_cast<double>(i);
  if (is_even) {
    return [=, first = numbers[0]](const Value& step) {
      return is_integer ? step * integer(slope) + integer(first) : Value(first);
    };
  }
  const auto [low, high] = std::ranges::minmax(numbers);
  return [=, table = tables(is_integer ? Type::i32 : Type::f32, numbers), low = low, high = high](const Value& step) {
    return is_integer ? clamp(table(step), integer(low), integer(high)) : table(step);
  };
}

/// How many taps a row has, if all rows have the same columns; else 1.
std::size_t row_length(const std::vector<Tap>& taps) {
  const auto is_same_row = [](const Tap& a, const Tap& b) { return a.dy == b.dy && a.dz == b.dz; };
  const auto length =
      static_cast<std::size_t>(std::ranges::count_if(taps, [&](const Tap& tap) { return is_same_row(tap, taps[0]); }));
  if (length > kMaxUnrolledTaps || taps.size() % length != 0) return 1;
  for (std::size_t i = 0; i < taps.size(); ++i) {
    if (taps[i].dx != taps[i % length].dx || !is_same_row(taps[i], taps[i - i % length])) return 1;
  }
  return length;
}

Op fold_for(Reduction reduction) {
  return std::array{Op::fold_sum, Op::fold_dot, Op::fold_min, Op::fold_max}.at(static_cast<std::size_t>(reduction));
}

void append_term(std::vector<Value>& terms, Op op, const Value& weight, const Value& sample) {
  if (op == Op::fold_dot) terms.push_back(weight);
  terms.push_back(op == Op::fold_sum ? sample * weight : sample);
}

/// Each step takes a row of taps, or one tap.
std::function<Value(const Sampler&)> as_loop(const Stencil& stencil, const TableMaker& tables) {
  const std::vector<Tap>& taps = stencil.taps;
  const Op op = fold_for(stencil.reduction);
  const auto every = [&](std::size_t first, std::size_t stride, auto field, bool is_integer) {
    std::vector<double> numbers;
    for (std::size_t i = first; i < taps.size(); i += stride) numbers.push_back(static_cast<double>(taps[i].*field));
    return sequence_of(numbers, is_integer, tables);
  };
  const std::size_t length = row_length(taps);
  std::vector<Sequence> dx;
  for (std::size_t column = 0; column < length; ++column) dx.push_back(every(column, length, &Tap::dx, true));
  const Sequence dy = every(0, length, &Tap::dy, true);
  const Sequence dz = every(0, length, &Tap::dz, true);
  const Sequence weight = every(0, 1, &Tap::weight, op != Op::fold_dot);
  return [=, steps = std::ssize(taps) / std::ssize(dx)](const Sampler& sample) {
    return fold(op, steps, [&](const Value& step) {
      std::vector<Value> terms;
      for (std::int64_t i = 0; i < std::ssize(dx); ++i)
        append_term(terms, op, weight(step * std::ssize(dx) + i), sample(dx[i](step), dy(step), dz(step)));
      return terms;
    });
  };
}

}  // namespace

Stencil::Stencil(Reduction how, std::vector<Tap> unsorted) : reduction(how), taps(std::move(unsorted)) {
  std::stable_sort(taps.begin(), taps.end(),
                   [](const Tap& a, const Tap& b) { return std::tie(a.dz, a.dy, a.dx) < std::tie(b.dz, b.dy, b.dx); });
  const auto span = [&](std::int64_t Tap::*offset) {
    const auto [least, greatest] = std::ranges::minmax(taps, {}, offset);
    return Range{least.*offset, greatest.*offset};
  };
  columns = span(&Tap::dx);
  rows = span(&Tap::dy);
  const auto furthest = [](Range offsets) {
    return static_cast<int>(std::min<std::int64_t>(std::max(-offsets.low, offsets.high), INT32_MAX));
  };
  reach = {furthest(columns), furthest(rows)};
  const auto breaks_run = [](const Tap& a, const Tap& b) {
    return a.weight != b.weight || b.dx + b.dy != a.dx + a.dy + 1;
  };
  is_run = (reach.x == 0 || reach.y == 0) && std::ranges::adjacent_find(taps, breaks_run) == taps.end();
  for (const Tap& tap : taps) {
    for (const std::int64_t word : {tap.dx, tap.dy, tap.dz, std::int64_t{std::bit_cast<int>(tap.weight)}})
      identity = extended(identity, word);
  }
}

Value window_of(const Value& source, std::shared_ptr<const Stencil> stencil, Border border) {
  if (stencil->reach.x == 0 && stencil->reach.y == 0)
    return unroll_stencil(*stencil, [&](const Value&, const Value&, const Value&) { return source; });
  return make(Op::window, {source}, {.border = border, .stencil = std::move(stencil)});
}

Reach reach_of(const Value& value) {
  if (value->op == Op::window) return value->stencil->reach;
  return value->op == Op::tap ? Reach{std::abs(value->dx), std::abs(value->dy)} : Reach{};
}

Value unroll_stencil(const Stencil& stencil, const Sampler& sample) {
  if (stencil.reduction == Reduction::median) {
    return median_of_square(stencil.reach.x, 0, 0, [&](int dx, int dy) { return sample(dx, dy, 0); });
  }
  if (stencil.reduction == Reduction::sum) {
    std::vector<std::pair<std::int64_t, Value>> terms;
    terms.reserve(stencil.taps.size());
    for (const Tap& tap : stencil.taps) terms.emplace_back(tap.weight, sample(tap.dx, tap.dy, tap.dz));
    return sum_by_weight(std::move(terms), std::plus<>(), std::multiplies<>());
  }
  const Op op = fold_for(stencil.reduction);
  std::vector<Value> terms;
  for (const Tap& tap : stencil.taps) append_term(terms, op, tap.weight, sample(tap.dx, tap.dy, tap.dz));
  return fold_unrolled(op, terms);
}

std::function<Value(const Sampler&)> spell_out(const std::shared_ptr<const Stencil>& stencil,
                                               const TableMaker& tables) {
  std::set<std::pair<std::int64_t, std::int64_t>> rows;
  for (const Tap& tap : stencil->taps) rows.emplace(tap.dz, tap.dy);
  if (stencil->taps.size() > kMaxUnrolledTaps || rows.size() > kMaxUnrolledRows) return as_loop(*stencil, tables);
  return [stencil](const Sampler& sample) { return unroll_stencil(*stencil, sample); };
}

}  // namespace pipeline_runtime
