#include "platform/cuda/body.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <unordered_set>

#include "platform/cuda/expressions.hpp"
#include "platform/cuda/packing.hpp"
#include "platform/cuda/vectors.hpp"

namespace pipeline_runtime::cuda {
namespace {

/// A short loop body is repeated up to about this many statements, so that several loads are under way at once.
constexpr std::size_t kStatementsPerTrip = 160;

class Printer {
 public:
  Printer(const std::vector<PatchRow>& rows, const Signature& signature, const Program& program)
      : rows_(rows), signature_(signature), program_(program), first_loads_(rows.size()) {
    std::vector<Value> values;
    std::unordered_set<Value> seen;
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const std::size_t first = values.size();
      append_unseen(rows[row].roots(), seen, values);
      for (std::size_t i = first; i < values.size(); ++i) {
        if (is_fold(values[i]->op)) loops_[{values[i]->number, values[i]->fold_depth}].push_back(values[i]);
        if (can_load_early(values[i])) first_loads_[row].push_back(values[i]);
      }
    }
    vectors_ = group_loads(values, program);
  }

  std::string run(std::size_t rows_ahead) && {
    std::size_t loaded = 0;
    for (std::size_t row = 0; row < rows_.size(); ++row) {
      line("// Row {}", row);
      for (; loaded < rows_.size() && loaded <= row + rows_ahead; ++loaded) {
        for (const Value& load : first_loads_[loaded]) vector(vectors_.elements.at(load).vector);
      }
      for (const RowStore& store : rows_[row].stores) print_store(store);
      for (const PatchScatter& scatter : rows_[row].scatters) print_scatter(scatter);
    }
    return std::move(text_);
  }

 private:
  /// What has a variable. What a loop declares is forgotten after it.
  struct Scope {
    std::unordered_map<Value, std::string> values;
    std::unordered_map<std::size_t, std::string> vectors;
  };

  static bool can_load_early(const Value& value) {
    return value->op == Op::load && std::ranges::none_of(value->operands, [](const Value& index) {
             return (index->varies & (kVariesWithData | kVariesWithCounter)) != 0 || index->fold_depth > 0;
           });
  }

  [[nodiscard]] bool is_loaded(const Value& value, Type type) const {
    return value->op == Op::load && program_.tensors[value->number].spec.type == type;
  }

  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    text_.append(indent_, ' ');
    fmt::format_to(std::back_inserter(text_), format, std::forward<Arguments>(arguments)...);
    text_ += '\n';
    ++statements_;
  }

  std::string declare(std::string_view type, const std::string& initialiser) {
    std::string variable = fmt::format("v{}", variables_++);
    line("const {} {} = {};", type, variable, initialiser);
    return variable;
  }

  std::string name(const Value& value) {
    switch (value->op) {
      case Op::constant: return literal(value);
      case Op::coordinate:
        return value->number == kOwnershipAxis ? "at.is_owned" : fmt::format("at.{}", "xyzw"[value->number]);
      case Op::counter: return "step";
      case Op::parameter:
        return fmt::format("{}(arguments.parameter[{}])", value->real ? "from_bits" : "i32",
                           signature_.word_of(value->number));
      default: break;
    }
    if (const auto known = scope_.values.find(value); known != scope_.values.end()) return known->second;
    if (is_fold(value->op)) return print_loop(value);
    std::string variable =
        value->op == Op::border ? name(expand_border(value)) : declare(type_name(value), compute(value));
    return scope_.values[value] = std::move(variable);
  }

  std::string compute(const Value& value) {
    if (value->op == Op::load) return element(value);
    if (value->op == Op::to_float && is_loaded(value[0], Type::u8)) {
      const Vectors::Element where = vectors_.elements.at(value[0]);
      if (vectors_.loads[where.vector].bytes > 1)
        return fmt::format("byte_as_float<{}>({})", where.byte, vector(where.vector));
    }
    if (value->op == Op::to_i32 && value[0]->op == Op::floor) return fmt::format("floor_to_i32({})", name(value[0][0]));
    if (std::optional<std::string> dot = byte_dot_product(value)) return *dot;
    std::vector<std::string> operands;
    operands.reserve(value->operands.size());
    for (const Value& operand : value->operands) operands.push_back(name(operand));
    return expression(value, operands);
  }

  std::string address(TensorId tensor, const Value& row, const Value& byte) {
    const std::string row_name = name(row);
    return fmt::format("arguments.view[{}].at({}, {})", signature_.view_of(tensor), row_name, name(byte));
  }

  std::string vector(std::size_t index) {
    if (const auto known = scope_.vectors.find(index); known != scope_.vectors.end()) return known->second;
    const VectorLoad& load = vectors_.loads[index];
    return scope_.vectors[index] = declare("auto", load.words.empty() ? aligned(load) : unaligned(load));
  }

  std::string aligned(const VectorLoad& load) {
    return fmt::format("load<{}>({} + {})", load.bytes, address(load.tensor, load.row, load.base), load.offset);
  }

  std::string unaligned(const VectorLoad& load) {
    std::vector<std::string> words;
    words.reserve(load.words.size());
    for (const Value& start : load.words)
      words.push_back(fmt::format("load<4>({})", address(load.tensor, load.row, start)));
    return fmt::format("realign<{}>({}, {{{}}})", load.bytes, name((load.base + load.offset) % 4),
                       fmt::join(words, ", "));
  }

  std::string element(const Value& load) {
    const Type type = program_.tensors[load->number].spec.type;
    const Vectors::Element where = vectors_.elements.at(load);
    const Type bits = type == Type::f16 ? Type::u16 : type == Type::f32 ? Type::u32 : type;
    const std::string whole = fmt::format("element<{}, {}>({})", name_of(bits), where.byte, vector(where.vector));
    return is_float(type) ? fmt::format("{}({})", type == Type::f16 ? "from_half" : "from_bits", whole) : whole;
  }

  /// Collects the weights of a sum of loaded bytes, by vector and byte. False if it is anything else.
  bool weigh_bytes(const Value& value, std::int64_t weight,
                   std::map<std::pair<std::size_t, std::int64_t>, std::int64_t>& weights) {
    if (value->op == Op::add) return weigh_bytes(value[0], weight, weights) && weigh_bytes(value[1], weight, weights);
    if (value->op == Op::multiply)
      return value[1]->is_constant() && weigh_bytes(value[0], weight * value[1]->number, weights);
    if (!is_loaded(value, Type::u8)) return false;
    const Vectors::Element where = vectors_.elements.at(value);
    const std::int64_t total = weights[{where.vector, where.byte}] += weight;
    return total > 0 && total <= UINT16_MAX;
  }

  /// dp2a weighs two neighbouring bytes where they lie, which saves unpacking them.
  std::optional<std::string> byte_dot_product(const Value& value) {
    if (value->op != Op::add || value->real || value->is_wide()) return std::nullopt;
    const Offset sum = split_offset(value);
    std::map<std::pair<std::size_t, std::int64_t>, std::int64_t> weights;
    if (!weigh_bytes(sum.base, 1, weights)) return std::nullopt;
    std::map<std::pair<std::size_t, std::int64_t>, std::int64_t> pairs;
    for (const auto& [where, weight] : weights)
      pairs[{where.first, where.second / 2}] += weight << (where.second % 2 * 16);
    if (pairs.size() == weights.size()) return std::nullopt;
    std::string total = std::to_string(sum.offset);
    for (const auto& [where, both] : pairs) {
      total = fmt::format("dot_{}_bytes({:#x}U, {}.word[{}], {})", where.second % 2 == 0 ? "low" : "high", both,
                          vector(where.first), where.second / 2, total);
    }
    return total;
  }

  /// Folds of the same length and depth cannot depend on each other, so they share a loop, and with it their loads.
  std::string print_loop(const Value& wanted) {
    const std::vector<Value>& folds = loops_.at({wanted->number, wanted->fold_depth});
    for (const Value& invariant : loop_invariants(folds)) name(invariant);
    for (const Value& fold : folds) {
      const std::string& total = scope_.values[fold] = fmt::format("total{}", variables_++);
      line("{} {} = {};", type_name(fold), total, literal(fold_start(fold)));
    }
    const Scope outside = scope_;
    const std::size_t start = text_.size();
    statements_ = 0;
    line("for (i32 step = 0; step < {}; ++step) {{", wanted->number);
    indent_ += 2;
    for (const Value& fold : folds) print_step(fold, scope_.values.at(fold));
    indent_ -= 2;
    line("}}");
    text_.insert(start,
                 fmt::format("#pragma unroll {}\n", std::clamp<std::size_t>(kStatementsPerTrip / statements_, 1, 8)));
    scope_ = outside;
    return scope_.values.at(wanted);
  }

  void print_step(const Value& fold, const std::string& total) {
    if (fold->op != Op::fold_dot) {
      const std::string term = name(fold[0]);
      if (fold->op == Op::fold_sum) return line("{} += {};", total, term);
      return line("{} = {};", total, expression(make_node(fold_step(fold), {fold, fold[0]}), {total, term}));
    }
    for (std::size_t i = 0; i < fold->operands.size(); i += 2) {
      const std::string weight = name(fold[i]);
      line("{0} = fmaf({1}, {2}, {0});", total, weight, name(fold[i + 1]));
    }
  }

  /// Where the stored bits of an element start. One that is only moved, or shifted by whole bytes, is not unpacked.
  ByteOf lowest_byte(const Value& value, Type type) {
    if (type == Type::f16) return {fmt::format("to_half({})", name(value->op == Op::round_to_half ? value[0] : value))};
    if (type == Type::f32) return {fmt::format("bits_of({})", name(value))};
    if (size_of(type) > 2) return {name(value)};
    if (is_loaded(value, type)) {
      const Vectors::Element where = vectors_.elements.at(value);
      return {fmt::format("{}.word[{}]", vector(where.vector), where.byte / 4), where.byte % 4};
    }
    for (const int bytes : {1, 2}) {
      if (value->op == Op::divide && value[1] == 1 << (8 * bytes)) return {name(value[0]), bytes};
    }
    return {name(value)};
  }

  /// The elements that share a stored word.
  std::string pack(std::span<const Value> elements, Type type) {
    if (type == Type::i64) return fmt::format("u32({0}), u32(i64({0}) >> 32)", name(elements[0]));
    if (type == Type::u8 &&
        std::ranges::any_of(elements, [](const Value& v) { return before_saturation(v).has_value(); })) {
      std::vector<std::string> wholes;
      for (const Value& value : elements) wholes.push_back(name(before_saturation(value).value_or(value)));
      wholes.resize(4, "0");
      return fmt::format("pack_saturated({})", fmt::join(wholes, ", "));
    }
    std::vector<ByteOf> bytes;
    for (const Value& value : elements) {
      const ByteOf lowest = lowest_byte(value, type);
      for (std::int64_t i = 0; i < size_of(type); ++i) bytes.push_back({lowest.word, lowest.index + i});
    }
    return pick_bytes(bytes);
  }

  void print_store(const RowStore& store) {
    const Type type = program_.tensors[store.tensor].spec.type;
    const auto in_word = static_cast<std::size_t>(ceil_div(4, size_of(type)));
    const std::span<const Value> elements = store.elements;
    std::vector<std::string> words;
    for (std::size_t first = 0; first < elements.size(); first += in_word)
      words.push_back(pack(elements.subspan(first, std::min(in_word, elements.size() - first)), type));
    const std::string condition = name(store.condition);
    line("store<{}>({}, {}, {{{}}});", std::ssize(elements) * size_of(type), condition,
         address(store.tensor, store.row, store.first_element * size_of(type)), fmt::join(words, ", "));
  }

  void print_scatter(const PatchScatter& scatter) {
    const Signature::Accumulator& target = signature_.accumulator(scatter.tensor);
    const std::string_view type = name_of(program_.tensors[scatter.tensor].spec.type);
    const std::string slots =
        target.shared_word ? fmt::format("({}*)(shared + {})", type, *target.shared_word)
                           : fmt::format("({}*)arguments.view[{}].data", type, signature_.view_of(scatter.tensor));
    const std::string value = fmt::format("{}({})", type, name(scatter.value));
    if (scatter.as_warp)
      return line("scatter_as_warp<{}>({}, {}, {});", combiner(scatter.combine), slots, name(scatter.slot), value);
    if (target.shared_word && scatter.value == 1) {
      // Counting into a spare slot is cheaper than a branch: the hardware merges the lanes that count the same slot.
      return line("{}::into({} + {}, {});", combiner(scatter.combine), slots,
                  name(select(scatter.condition, scatter.slot, target.slots)), value);
    }
    const std::string condition = name(scatter.condition);
    line("if ({}) {}::into({} + {}, {});", condition, combiner(scatter.combine), slots, name(scatter.slot), value);
  }

  const std::vector<PatchRow>& rows_;
  const Signature& signature_;
  const Program& program_;
  std::vector<std::vector<Value>> first_loads_;  ///< For each row, the loads that it is the first to need.
  std::map<std::pair<std::int64_t, int>, std::vector<Value>> loops_;
  Vectors vectors_;
  Scope scope_;
  std::string text_;
  std::size_t indent_ = 4;
  std::size_t variables_ = 0;
  std::size_t statements_ = 0;
};

}  // namespace

std::string print_body(const std::vector<PatchRow>& rows, const Patch& patch, const Signature& signature,
                       const Program& program) {
  return Printer(rows, signature, program).run(patch.rows_ahead);
}

}  // namespace pipeline_runtime::cuda
