// Chooses the instructions for values, and the type of lane that each runs in.
#pragma once

#include <map>
#include <set>

#include "platform/cpu/compiler/assembler.hpp"
#include "platform/cpu/compiler/lanes.hpp"
#include "platform/cpu/loops/operations.hpp"
#include "runtime/program/program.hpp"

namespace pipeline_runtime::cpu {

/// Names something that an instruction loads on the way, so that the loads which share it can find it.
inline Value loaded(const Value& row, const Value& column, const Attributes& which) {
  return make_node(Op::native, {row, column}, which);
}

/// Of integers, with constant weights.
inline bool is_sum(const Value& value) {
  if (value->op == Op::window) return value->stencil->reduction == Reduction::sum;
  return value->op == Op::add || value->op == Op::subtract || (value->op == Op::multiply && value[1]->is_constant());
}

class Selector {
 public:
  Selector(Assembler& assembler, const Program& program) : out_(assembler), program_(program) {}

  /// Must see values before they are emitted, to know which have one user and which loads lie side by side.
  void survey(const std::vector<Value>& roots);
  /// From now on, the value and its neighbours through this border are read from the layer.
  void use_layer(const Value& value, Border border, int layer) { layers_[value].emplace(border, layer); }

  /// An integer that the type cannot hold wraps.
  Operand emit(const Value& value, Type type);
  /// Of the lanes that it is computed in.
  std::int64_t size_of_lanes(const Value& value) { return size_of(exact(value).type); }
  /// The lanes that give an index with the least conversion: u8, u16 or i32.
  Type index_type(const Value& index);

 private:
  /// Lanes that are added up, times a weight.
  struct Term {
    Operand lanes;
    std::int64_t weight = 1;
  };
  /// A shift to the right, and then a clamp to the range, in lanes of this type.
  struct Rescaling {
    std::int64_t shift = 0;
    Range range;
    Type type = Type::i32;
    bool is_signed = true;  ///< What it takes may be negative.
  };
  struct Sum {
    Value start;  ///< It is uniform.
    std::vector<Term> terms;
    Type type = Type::i32;
    std::int64_t overhang = 0;
  };
  /// Loads that follow x through one row, `steps` lanes from where the first lane's span starts.
  struct SpanGroup {
    std::optional<Border> border;  ///< None, while no load leaves the row.
    Range steps;
  };
  /// A load as the element `index + distance` of the row `row + rows`.
  struct Place {
    Value row;
    Value index;
    std::int64_t rows = 0;
    std::int64_t distance = 0;
  };
  /// An element in a gathered word.
  struct Field {
    Operand word;
    std::int64_t shift = 0;
    std::int64_t mask = 0;  ///< 0 if it is the whole word.
  };

  // selector.cpp
  /// Computes it, unless that is done. Where it costs nothing more, the lanes have at least `least_size` bytes.
  Operand exact(const Value& value, std::int64_t least_size = 1);
  Operand emit(const Value& value) { return emit(value, exact(value).type); }
  Operand compute(const Value& value, std::int64_t least_size);
  Operand emit_load(const Value& load);
  Operand emit_fold(const Value& fold);
  /// Whether its user may take over its work, since nothing else needs it.
  bool is_absorbable(const Value& value);
  Operand result_for(const Value& value, Type type) { return out_.fresh(type, is_uniform(value)); }
  Operand neighbour(const Value& reader, std::int64_t dx, std::int64_t dy);

  // select_arithmetic.cpp
  Operand emit_real(const Value& value);
  Operand emit_integer(const Value& value, std::int64_t least_size);
  Operand emit_plainly(const Value& value, Type type);
  Operand emit_select(const Value& value);
  Operand emit_fma(const Value& value);
  /// `a * v + b * w` in one loop, where there is one for it.
  std::optional<Operand> emit_mix(const Value& value);
  std::optional<Operand> emit_saturated(const Value& value, std::int64_t least_size);
  /// The lanes to work on these values in: wide enough for the range, and no narrower than all of them are already.
  Type working_type(const std::vector<Value>& operands, Range range);

  // select_reductions.cpp
  Operand emit_sum(const Value& value, std::int64_t least_size);
  Sum collect_sum(const Value& value, std::int64_t least_size);
  Operand add_up(const Sum& sum, const std::optional<Rescaling>& then = {});
  Operand rescaled(const Operand& source, const Rescaling& how);
  Operand emit_extreme(const Value& value);
  Operand extreme_of(Op op, const std::vector<Operand>& operands, std::int64_t overhang = 0);

  // select_windows.cpp
  Operand emit_window(const Value& window, std::int64_t least_size);
  Operand emit_dot(const Value& window);
  Operand emit_median(const Value& window);
  /// Lanes whose sum or extreme is the window's.
  std::vector<Term> terms_of(const Value& window);
  std::vector<Term> terms_of_taps(const Value& window);
  std::vector<Term> terms_of_row(const Value& window);
  Operand running_sum(const Value& window);

  // select_spans.cpp
  void note_span(const Value& load);
  std::optional<Operand> emit_span(const Value& load);

  // select_gathers.cpp
  void note_gather(const Value& load);
  /// Nothing, unless it is a load, or one made a float, that shares its word with others and is not taken out yet.
  std::optional<Field> as_field(const Value& value);
  Operand extracted(const Field& field, Type type);
  Field gathered(const Value& load);
  void emit_gathers(const Value& load, const Place& place, std::int64_t word_size);
  [[nodiscard]] Place place_of(const Value& load) const;
  [[nodiscard]] std::int64_t word_size_of(const Value& load);

  Assembler& out_;
  const Program& program_;
  std::unordered_set<Value> surveyed_;
  std::unordered_map<Value, int> users_;
  std::unordered_map<Value, std::map<Border, int>> layers_;
  std::unordered_map<Value, std::vector<SpanGroup>> spans_;
  /// For each row and index of a tensor, the rows and distances from there that are loaded.
  std::unordered_map<Value, std::set<std::pair<std::int64_t, std::int64_t>>> gathers_;
};

}  // namespace pipeline_runtime::cpu
