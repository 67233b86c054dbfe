// The CPU's side of runs.cuh.
#pragma once

#include <bit>

#include "runtime/program/primitive.hpp"

namespace pipeline_runtime::stages::runs {

inline constexpr int kWordBits = 32;
inline constexpr int kRunsOfWord = 16;
inline constexpr std::int32_t kMarked = -1;
inline constexpr int kTileWords = 8;
inline constexpr int kTileRows = 32;
inline constexpr int kTileThreads = kTileWords * kTileRows;
/// Of an i32 for each word of a tile.
inline constexpr std::int64_t kTileBytes = 4 * kTileThreads;

inline std::int64_t words_across(Size size) { return ceil_div(size.width, kWordBits); }
inline std::int64_t count_tiles(Size size, std::int64_t rows = kTileRows) {
  return ceil_div(words_across(size), kTileWords) * ceil_div(size.height, rows);
}

/// Calls `visit(run, its first bit, its length)` for each run of a word.
template <class Visit>
void for_each_run(std::int64_t word, std::uint32_t bits, const Visit& visit) {
  auto run = static_cast<std::int32_t>(kRunsOfWord * word);
  for (; bits != 0; bits &= bits + (bits & -bits)) {
    const int first = std::countr_zero(bits);
    visit(run++, first, std::countr_one(bits >> first));
  }
}

/// A tensor with an element for each run.
struct ByRun {
  ByRun(const PrimitiveCall& call, std::string_view name) : rows(call.tensor<std::int32_t>(name)) {}

  std::int32_t& operator[](std::uint32_t run) const { return rows[run % kRunsOfWord][run / kRunsOfWord]; }

  HostRows<std::int32_t> rows;
};

/// What a primitive reads of components that have been found. On the CPU, a run's parent is its root.
class LabelsOfRuns {
 public:
  explicit LabelsOfRuns(const PrimitiveCall& call)
      : bits_(call.tensor<const std::uint32_t>("bits")[0]),
        words_(call.constant("kWords")),
        parents_(call, "parents"),
        labels_(call, "labels") {}

  /// Calls `visit(label, x, length)` for each run of a row whose label is not 0.
  template <class Visit>
  void for_each_in_row(std::int64_t y, const Visit& visit) const {
    for (std::int64_t x = 0; x < words_; ++x) {
      for_each_run(y * words_ + x, bits_[y * words_ + x], [&](std::int32_t run, int first, int length) {
        if (const std::int32_t label = labels_[parents_[run]]; label != 0) visit(label, x * kWordBits + first, length);
      });
    }
  }

 private:
  const std::uint32_t* bits_;
  std::int64_t words_;
  ByRun parents_;
  ByRun labels_;
};

}  // namespace pipeline_runtime::stages::runs
