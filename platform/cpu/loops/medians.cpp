// The loops for medians. Their sorting networks stay in vector registers, and the compiler drops what is not needed.
#include <algorithm>

#include "platform/cpu/loops/dispatch.hpp"
#include "runtime/formula/scalar.hpp"

namespace pipeline_runtime::cpu {
namespace {

template <class T, std::size_t kSide>
std::array<T, kSide> in_order(std::array<T, kSide> values) {
  const auto order = [&](std::size_t low, std::size_t high) {
    const T smaller = scalar::least(values[low], values[high]);
    values[high] = scalar::greatest(values[low], values[high]);
    values[low] = smaller;
  };
  if constexpr (kSide == 3) {
    order(0, 2), order(0, 1), order(1, 2);
  } else {
    order(0, 3), order(1, 4), order(0, 2), order(1, 3), order(0, 1), order(2, 4), order(1, 2), order(3, 4), order(2, 3);
  }
  return values;
}

template <class T, class... Rest>
T least_of(T first, Rest... rest) {
  return ((first = scalar::least(first, rest)), ...);
}

template <class T, class... Rest>
T greatest_of(T first, Rest... rest) {
  return ((first = scalar::greatest(first, rest)), ...);
}

/// In a square whose rows and columns are sorted, the median lies on or beside the diagonal from top right to bottom
/// left.
template <class T, std::size_t kSide>
T median_of_sorted(const std::array<std::array<T, kSide>, kSide>& s) {
  if constexpr (kSide == 3) {
    return in_order(std::array{s[0][2], s[1][1], s[2][0]})[1];
  } else {
    const T above = greatest_of(s[0][3], s[1][2], s[2][1], s[3][0]);
    const T along = in_order(std::array{s[0][4], s[1][3], s[2][2], s[3][1], s[4][0]})[2];
    const T below = least_of(s[1][4], s[2][3], s[3][2], s[4][1]);
    return in_order(std::array{above, along, below})[1];
  }
}

template <class T, std::size_t... kIndex>
void sort_lanes(int lanes, const Repeated<T, kIndex>* __restrict... in, Repeated<T, kIndex>* __restrict... out) {
  for (int lane = 0; lane < lanes; ++lane) {
    const auto column = in_order(std::array{in[lane]...});
    ((out[lane] = column[kIndex]), ...);
  }
}

template <class T, std::size_t... kIndex>
void take_medians(int lanes, T* __restrict out, const Repeated<T, kIndex>* __restrict... ranks) {
  const auto row_at = [](const T* first) { return in_order(std::array{first[kIndex]...}); };
  for (int lane = 0; lane < lanes; ++lane) out[lane] = median_of_sorted(std::array{row_at(ranks + lane)...});
}

template <class T, std::size_t... kIndex>
Operation sorter(std::index_sequence<kIndex...> /*side*/) {
  return vectorised([](const Instruction& i, Machine& m) {
    sort_lanes<T, kIndex...>(m.blocks_of(i.results[0]) * kBlock, m.lanes_of<const T>(i.operands[kIndex])...,
                             m.lanes_of<T>(i.results[kIndex])...);
  });
}

template <class T, std::size_t... kIndex>
Operation median_taker(std::index_sequence<kIndex...> /*side*/) {
  return vectorised([](const Instruction& i, Machine& m) {
    take_medians<T, kIndex...>(m.blocks_of(i.results[0]) * kBlock, m.lanes_of<T>(i.results[0]),
                               m.lanes_of<const T>(i.operands[kIndex])...);
  });
}

}  // namespace

Operation sort_column(Type type, std::size_t side) {
  return with_integer_lanes(
      type, [&]<class T>(T) { return with_count<3, 5>(side, [](auto rows) { return sorter<T>(rows); }); });
}

Operation median_of_columns(Type type, std::size_t side) {
  return with_integer_lanes(
      type, [&]<class T>(T) { return with_count<3, 5>(side, [](auto ranks) { return median_taker<T>(ranks); }); });
}

}  // namespace pipeline_runtime::cpu
