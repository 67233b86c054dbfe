#include "stages/map/expr_parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace pipeline_runtime::stages {
namespace {

constexpr std::size_t kMaxLength = 4000;
constexpr std::size_t kMaxParams = 200;
constexpr int kMaxNesting = 64;
/// The planner and the back ends walk a formula by recursion, on threads that may have 2 MiB of stack.
constexpr int kMaxDepth = 1000;
constexpr float kMaxNeighbourOffset = 1 << 20;

using Arguments = std::vector<Value>;

/// Conditions stay integers until arithmetic needs them.
Value truth(const Value& value) { return value->real ? !equal(value, 0) : value; }

struct Function {
  std::string_view name;
  std::size_t arity;  ///< 0 for any.
  Value (*apply)(const Arguments&);
};

template <Op kOp>
Value apply(const Arguments& arguments) {
  return call(kOp, arguments);
}

constexpr std::array<Function, 18> kFunctions = {{
    {"where", 3, [](const Arguments& a) { return select(truth(a[0]), to_float(a[1]), a[2]); }},
    {"abs", 1, apply<Op::abs>},
    {"min", 0, [](const Arguments& a) { return fold_unrolled(Op::fold_min, a); }},
    {"max", 0, [](const Arguments& a) { return fold_unrolled(Op::fold_max, a); }},
    {"clamp", 3, [](const Arguments& a) { return clamp(a[0], a[1], a[2]); }},
    {"floor", 1, apply<Op::floor>},
    {"round", 1, apply<Op::round>},
    {"sqrt", 1, apply<Op::sqrt>},
    {"exp", 1, apply<Op::exp>},
    {"log", 1, apply<Op::log>},
    {"pow", 2, apply<Op::pow>},
    {"tanh", 1, apply<Op::tanh>},
    {"sigmoid", 1, [](const Arguments& a) { return 1.0F / (1.0F + call(Op::exp, {-to_float(a[0])})); }},
    {"sin", 1, apply<Op::sin>},
    {"cos", 1, apply<Op::cos>},
    {"atan2", 2, apply<Op::atan2>},
    {"isnan", 1, [](const Arguments& a) { return !is_number(a[0]); }},
    {"isfinite", 1, [](const Arguments& a) { return is_finite(a[0]); }},
}};

bool is_in_name(char c) { return is_digit(c) || is_identifier({&c, 1}); }

class Parser {
 public:
  Parser(const Setting& formula, const Vocabulary& vocabulary)
      : formula_(formula), vocabulary_(vocabulary), rest_(formula.text()) {}

  Value run() {
    if (rest_.size() > kMaxLength)
      formula_.fail(fmt::format("is over {} characters long; split it into stages", kMaxLength));
    const Value value = disjunction();
    skip_spaces();
    if (rest_.starts_with('^') || rest_.starts_with('*'))
      fail("has an operator that does not exist", "write powers as pow(a, b)");
    if (!rest_.empty()) fail("goes on after its end", "use + - * / %, a comparison, 'and' or 'or' between values");
    if (value->depth > kMaxDepth)
      formula_.fail(fmt::format("chains over {} operations; split it into stages", kMaxDepth));
    return to_float(value);
  }

 private:
  /// Counts the depth of recursion.
  template <class Rule>
  Value nested(Rule rule) {
    if (++nesting_ > kMaxNesting) fail(fmt::format("is nested over {} deep", kMaxNesting), "split it into stages");
    Value value = (this->*rule)();
    --nesting_;
    return value;
  }

  [[noreturn]] void fail(const std::string& problem, const std::string& fix) const {
    formula_.fail(fmt::format("{} at character {}; {}", problem, formula_.text().size() - rest_.size() + 1, fix));
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  std::string_view next_name() {
    skip_spaces();
    return rest_.substr(0, std::ranges::find_if_not(rest_, is_in_name) - rest_.begin());
  }

  bool accept(std::string_view token) {
    skip_spaces();
    const bool matches =
        is_in_name(token[0]) ? lowercase(next_name()) == token : rest_.starts_with(token) && !rest_.starts_with("**");
    if (matches) rest_.remove_prefix(token.size());
    return matches;
  }

  void expect(std::string_view token) {
    // In a flow map, YAML ends an unquoted formula at its first comma.
    if (!accept(token)) fail("lacks " + quote(token), "add it, and put a formula that has commas in quotes");
  }

  Value disjunction() {
    Value value = conjunction();
    while (accept("or")) value = truth(value) || truth(conjunction());
    return value;
  }

  Value conjunction() {
    Value value = negation();
    while (accept("and")) value = truth(value) && truth(negation());
    return value;
  }

  Value negation() { return accept("not") ? !truth(nested(&Parser::negation)) : comparison(); }

  /// `a < b < c` means `a < b and b < c`.
  Value comparison() {
    Value left = sum();
    std::optional<Value> holds;
    while (true) {
      constexpr std::array<std::string_view, 6> kSigns = {"<=", ">=", "==", "!=", "<", ">"};
      const auto* sign = std::ranges::find_if(kSigns, [&](std::string_view token) { return accept(token); });
      if (sign == kSigns.end()) return holds.value_or(left);
      const Value a = left;
      const Value b = left = sum();
      const std::array<Value, 6> results = {a <= b, a >= b, equal(a, b), !equal(a, b), (a < b), (a > b)};
      holds = holds.value_or(1) && results.at(sign - kSigns.begin());
    }
  }

  Value sum() {
    for (Value value = product();;) {
      if (accept("+")) {
        value = to_float(value) + product();
      } else if (accept("-")) {
        value = to_float(value) - product();
      } else {
        return value;
      }
    }
  }

  Value product() {
    for (Value value = signed_atom();;) {
      if (accept("*")) {
        value = to_float(value) * signed_atom();
      } else if (accept("/")) {
        value = to_float(value) / signed_atom();
      } else if (accept("%")) {
        value = to_float(value) % to_float(signed_atom());
      } else {
        return value;
      }
    }
  }

  Value signed_atom() {
    if (accept("-")) return -to_float(nested(&Parser::signed_atom));
    if (accept("+")) return nested(&Parser::signed_atom);
    if (accept("(")) {
      Value value = nested(&Parser::disjunction);
      expect(")");
      return value;
    }
    if (!rest_.empty() && (is_digit(rest_[0]) || rest_[0] == '.')) return number();
    const std::string name(next_name());
    if (name.empty()) fail("lacks a value", "put a number, a name or '(' there");
    if (std::ranges::count(vocabulary_.names, name) > 0) return reference(name);
    if (accept("nan")) return kNaN;
    if (accept("inf")) return kInfinity;
    return function(name);
  }

  Value number() {
    double value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc()) fail("has a bad number", "write it as in 2, 1.5 or 1e-3");
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  int integer_constant() {
    const Value value = to_float(nested(&Parser::disjunction));
    const float number = value->real_constant();
    if (!value->is_constant() || number != std::floor(number) || std::abs(number) > kMaxNeighbourOffset) {
      fail("has an offset or a channel that is no constant whole number",
           "use 'remap' or 'gather' for computed positions");
    }
    return static_cast<int>(number);
  }

  Value reference(const std::string& name) {
    const char* start = rest_.data();
    rest_.remove_prefix(name.size());
    for (Reference used{name};;) {
      if (!used.offset && accept("(")) {
        const int dx = integer_constant();
        used.offset = {dx, accept(",") ? integer_constant() : 0};
        expect(")");
      } else if (!used.channel && accept("[")) {
        used.channel = integer_constant();
        expect("]");
      } else {
        const std::string_view written(start, rest_.data() - start);
        if (!resolved_.contains(written)) resolved_.emplace(written, to_float(vocabulary_.resolve(used)));
        return resolved_.at(written);
      }
    }
  }

  Value function(const std::string& name) {
    const auto* found = std::ranges::find(kFunctions, lowercase(name), &Function::name);
    if (found == kFunctions.end()) {
      Words known = vocabulary_.names;
      for (const Function& each : kFunctions) known.push_back(each.name);
      fail("has the unknown name " + quote(name), suggest(name, known) + " (an input must be listed under 'in')");
    }
    rest_.remove_prefix(name.size());
    expect("(");
    Arguments arguments = {nested(&Parser::disjunction)};
    while (accept(",")) arguments.push_back(nested(&Parser::disjunction));
    expect(")");
    if (found->arity != 0 && arguments.size() != found->arity) {
      fail(fmt::format("gives {} {} argument(s)", name, arguments.size()), fmt::format("give it {}", found->arity));
    }
    return found->apply(arguments);
  }

  const Setting& formula_;
  const Vocabulary& vocabulary_;
  std::string_view rest_;
  std::unordered_map<std::string_view, Value> resolved_;
  int nesting_ = 0;
};

}  // namespace

void declare_name(const std::string& name, const Setting& where, Words& names) {
  if (!is_identifier(name) || std::ranges::count(names, name) > 0) {
    throw Mistake(where.place,
                  fmt::format("the name {} is taken, reserved or no identifier; choose another", quote(name)));
  }
  names.emplace_back(name);
}

std::map<std::string, Value> declare_params(Stage& stage, Words& names) {
  std::map<std::string, Value> params;
  if (!stage.has("params")) return params;
  if (stage["params"].items.size() > kMaxParams) stage["params"].fail(fmt::format("has over {} entries", kMaxParams));
  for (const Setting& param : stage["params"].items) {
    declare_name(param.key, param, names);
    params.emplace(param.key, stage.live_number("params." + param.key));
  }
  return params;
}

Value parse_formula(const Setting& formula, const Vocabulary& vocabulary) { return Parser(formula, vocabulary).run(); }

}  // namespace pipeline_runtime::stages
