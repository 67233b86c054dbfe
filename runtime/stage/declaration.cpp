#include "runtime/stage/declaration.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "runtime/config/setting.hpp"

namespace pipeline_runtime {
namespace {

constexpr double kLeastPositive = std::numeric_limits<float>::min();

void check_number(const Parameter& parameter, const Setting& setting) {
  const double value = setting.number();
  const bool is_bounded = std::isfinite(parameter.low) || std::isfinite(parameter.high);
  if (!is_bounded || (value >= parameter.low && value <= parameter.high)) {
    if (const std::string_view objection = parameter.objection_to(value); !objection.empty())
      setting.fail(std::string(objection));
    return;
  }
  if (parameter.low == kLeastPositive) setting.fail("must be above 0 and finite");
  if (std::isinf(parameter.high)) setting.fail(fmt::format("must be at least {}", parameter.low));
  setting.fail(fmt::format("must be from {} to {}", parameter.low, parameter.high));
}

/// A file's numbers are checked as it is read.
void check_nested(const Parameter& parameter, const Setting& list) {
  for (const Setting& item : list.items) {
    if (item.kind == Setting::Kind::scalar) check_number(parameter, item);
    check_nested(parameter, item);
  }
}

void check_integer(const Parameter& parameter, const Setting& setting) {
  static_cast<void>(setting.integer({static_cast<std::int64_t>(std::max<double>(parameter.low, INT32_MIN)),
                                     static_cast<std::int64_t>(std::min<double>(parameter.high, INT32_MAX))}));
}

/// Between braces or brackets, YAML ends an unquoted `max(a, 1)` at its comma.
void check_quoting(const Setting& keys, const Words& known) {
  const auto is_cut = [](const Setting& text) {
    return std::ranges::count(text.scalar, '(') > std::ranges::count(text.scalar, ')');
  };
  const auto is_stray = [&](const Setting& item) { return std::ranges::count(known, item.key) == 0; };
  const auto is_rest = [](const Setting& text) {
    return std::ranges::count(text.scalar, '(') < std::ranges::count(text.scalar, ')');
  };
  const Setting* formula = keys.find(keys.find("where") != nullptr ? "where" : "formula");
  if (formula == nullptr) return;
  if ((is_cut(*formula) && std::ranges::any_of(keys.items, is_stray)) ||
      (std::ranges::any_of(formula->items, is_cut) && std::ranges::any_of(formula->items, is_rest))) {
    formula->fail("is cut at a comma, which YAML takes for its own; quote it, as in \"max(a, 1)\"");
  }
}

}  // namespace

Parameter Parameter::otherwise(std::string_view value) const {
  Parameter changed = *this;
  changed.fallback = value;
  changed.is_required = false;
  return changed;
}

Parameter Parameter::live() const {
  Parameter changed = *this;
  changed.is_live = true;
  return changed;
}

Parameter Parameter::within(double least, double most) const {
  Parameter changed = *this;
  changed.low = least;
  changed.high = most;
  return changed;
}

Parameter Parameter::positive() const { return within(kLeastPositive, std::numeric_limits<float>::max()); }

Parameter Parameter::or_infinite() const {
  Parameter changed = *this;
  changed.domain = Domain::with_infinity;
  return changed;
}

Parameter Parameter::or_nan() const {
  Parameter changed = *this;
  changed.domain = Domain::with_nan;
  return changed;
}

std::string_view Parameter::objection_to(double value) const {
  if (domain == Domain::with_nan || name == "fill") return {};
  if (std::isnan(value)) return "must be a number";
  const bool is_finite = std::isfinite(static_cast<float>(value));
  return is_finite || domain == Domain::with_infinity ? "" : "must be finite, and within the range of f32";
}

void check_value(const Parameter& parameter, Setting& setting) {
  using enum Parameter::Kind;
  if (setting.from() != nullptr) {
    if (parameter.kind == named_numbers) setting.fail("is a map of names; write {gain: {from: TENSOR}} for each");
    if (!parameter.is_live)
      setting.fail("is fixed at load, so no tensor can give it; only a live parameter takes 'from'");
    return;
  }
  const bool takes_number = parameter.kind == number || parameter.kind == numbers || parameter.kind == integer;
  if (parameter.is_live && takes_number && is_identifier(setting.scalar) && !parse_decimal(setting.scalar))
    setting.fail(fmt::format("is not a number; for a stage's result, write {{from: {}}}", setting.scalar));
  const bool is_list = parameter.kind == numbers || parameter.kind == integers || parameter.kind == texts;
  if (is_list && setting.one_or_more().empty()) setting.fail("is an empty list; give it a value");
  switch (parameter.kind) {
    case number: return check_number(parameter, setting);
    case integer: return check_integer(parameter, setting);
    case flag: return static_cast<void>(setting.flag());
    case numbers:
      for (const Setting& item : setting.one_or_more()) check_number(parameter, item);
      return;
    case integers:
      for (const Setting& item : setting.one_or_more()) check_integer(parameter, item);
      return;
    case array: return setting.kind == Setting::Kind::list ? check_nested(parameter, setting) : void();
    case size:
      if (static_cast<double>(std::max(setting.size().width, setting.size().height)) > parameter.high) {
        setting.fail(fmt::format("must have sides of at most {}", parameter.high));
      }
      return;
    case word:
      if (lowercase(setting.text()) == "reflect" && parameter.name == "border") {
        setting.fail("means different things in different libraries; write mirror (cb|abc) or symmetric (ba|abc)");
      }
      setting.scalar = parameter.words[setting.choice(parameter.words)];
      return;
    case named_numbers:
      if (setting.kind != Setting::Kind::map) setting.fail("must be a map of names to numbers, as in {gain: 2}");
      for (const Setting& item : setting.items) {
        if (item.from() == nullptr) check_number(parameter, item);
      }
      return;
    default: return;  // The rest are checked as they are read.
  }
}

Setting checked_keys(const StageType& type, const Setting& keys) {
  Words known;
  for (const Parameter& parameter : type.parameters) known.push_back(parameter.name);
  for (const std::string_view common : kCommonKeys) {
    if (std::ranges::find(known, common) == known.end()) known.push_back(common);
  }
  check_quoting(keys, known);
  keys.allow_keys(known);

  Setting checked = keys;
  for (const Parameter& parameter : type.parameters) {
    const Setting* given = keys.find(parameter.name);
    if (given == nullptr && parameter.is_required) {
      throw Mistake(keys.place, fmt::format("{} needs '{}': {}", type.op, parameter.name, parameter.help));
    }
    if (given == nullptr && parameter.fallback.empty()) continue;
    Setting setting = given != nullptr ? *given : Setting::of_text(parameter.name, parameter.fallback, keys.place);
    check_value(parameter, setting);
    checked.put(std::move(setting));
  }
  return checked;
}

}  // namespace pipeline_runtime
