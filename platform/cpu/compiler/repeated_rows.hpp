// Finds the work on a source's row that several rows of the result would each do again, as in a resize:
//
//     u = f(a[r(y), x]) * w(y) + f(a[r(y) + 1, x])    becomes    t = f(a[y, x]);  u = t[r(y)] * w(y) + t[r(y) + 1]
//
// where a row of t is computed when it is first asked for, and kept for a while.
#pragma once

#include <vector>

#include "runtime/program/program.hpp"

namespace pipeline_runtime::cpu {

struct RepeatedRows {
  struct Use {
    Value row;
    std::vector<Value> values;  ///< What each function gives in that row, as the formula spells it.
  };

  std::vector<Value> functions;  ///< With y for the source's row.
  std::vector<Use> uses;
};

/// Of what the roots compute themselves, and not through a tap.
std::vector<RepeatedRows> find_repeated_rows(const std::vector<Value>& roots, const Domain& domain);

}  // namespace pipeline_runtime::cpu
