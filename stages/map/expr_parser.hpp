// The language of `expr`. Its operators bind as Python's do, and every value is an f32.
#pragma once

#include <optional>

#include "runtime/stage/stage.hpp"

namespace pipeline_runtime::stages {

/// A name as it is used: `a`, `a(dx, dy)`, `a[channel]`, or with both.
struct Reference {
  std::string name;
  std::optional<std::array<int, 2>> offset;
  std::optional<int> channel;
};

struct Vocabulary {
  Words names;
  std::function<Value(const Reference&)> resolve;
};

/// Adds a name, which must outlive `names`, unless it is taken.
void declare_name(const std::string& name, const Setting& where, Words& names);
/// Adds those of the stage's `params`, and gives their values.
std::map<std::string, Value> declare_params(Stage& stage, Words& names);

/// Mistakes point at `formula`.
Value parse_formula(const Setting& formula, const Vocabulary& vocabulary);

}  // namespace pipeline_runtime::stages
