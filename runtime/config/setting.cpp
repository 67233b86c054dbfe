#include "runtime/config/setting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "runtime/tensor/layout.hpp"

namespace pipeline_runtime {
namespace {

std::string_view trim(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t");
  return first == std::string_view::npos ? "" : text.substr(first, text.find_last_not_of(" \t") - first + 1);
}

void flatten(const Setting& setting, const Shape& shape, std::size_t axis, std::vector<double>& values) {
  if (axis == shape.size()) return values.push_back(setting.number());
  if (setting.kind != Setting::Kind::list || std::ssize(setting.items) != shape[axis]) {
    throw Mistake(setting.place, fmt::format("{} is ragged; this must be a list of {}, as the first is",
                                             quote(setting.key), shape[axis]));
  }
  for (const Setting& item : setting.items) flatten(item, shape, axis + 1, values);
}

}  // namespace

std::optional<double> parse_decimal(std::string_view text) {
  std::string plain = lowercase(trim(text));
  if (plain.starts_with('+')) plain.erase(0, 1);
  if (plain.ends_with(".inf") || plain.ends_with(".nan")) plain.erase(plain.size() - 4, 1);
  double value = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), value);
  if (error != std::errc() || end != plain.data() + plain.size()) return std::nullopt;
  return value;
}

Setting Setting::of_text(std::string_view key, std::string_view text, const Place& place) {
  return {
      .kind = Kind::scalar, .scalar = std::string(text), .place = place, .key = std::string(key), .key_place = place};
}

Setting Setting::of_numbers(const std::string& key, const Numbers& numbers, const Place& place) {
  auto next = numbers.values.begin();
  const auto nest = [&](const auto& self, std::size_t axis) -> Setting {
    Setting setting{.kind = axis < numbers.shape.size() ? Kind::list : Kind::scalar,
                    .place = place,
                    .key = key,
                    .key_place = place};
    if (setting.kind == Kind::scalar) setting.scalar = fmt::format("{}", *next++);
    for (std::int64_t i = 0; setting.kind == Kind::list && i < numbers.shape[axis]; ++i) {
      setting.items.push_back(self(self, axis + 1));
    }
    return setting;
  };
  return nest(nest, 0);
}

void Setting::fail(const std::string& problem) const {
  const std::string shown = kind == Kind::scalar ? " " + quote(scalar) : "";
  throw Mistake(kind == Kind::null && key_place.origin ? key_place : place,
                fmt::format("{}{} {}", key.empty() ? "the value" : key, shown, problem));
}

const Setting* Setting::find(std::string_view name) const {
  const auto found = std::ranges::find(items, name, &Setting::key);
  return kind != Kind::map || found == items.end() ? nullptr : &*found;
}

const Setting& Setting::require(std::string_view name) const {
  const Setting* found = find(name);
  if (found == nullptr) throw Mistake(place, fmt::format("{} is missing; add it", quote(name)));
  return *found;
}

Setting& Setting::put(Setting entry) {
  if (kind == Kind::null) kind = Kind::map;
  if (kind != Kind::map) fail("has no keys to set");
  const auto found = std::ranges::find(items, entry.key, &Setting::key);
  return found == items.end() ? items.emplace_back(std::move(entry)) : *found = std::move(entry);
}

void Setting::erase(std::string_view name) {
  std::erase_if(items, [&](const Setting& item) { return item.key == name; });
}

void Setting::allow_keys(const Words& known) const {
  if (kind == Kind::scalar || kind == Kind::list) fail("must be a map, with keys such as " + list_words(known));
  for (const Setting& item : items) {
    if (std::ranges::find(known, item.key) != known.end()) continue;
    // In {sigma: 1,5}, YAML takes the 5 for a key, and in {size:5} all of it.
    const std::string fix = parse_decimal(item.key)                   ? "write decimals with a point, not a comma"
                            : item.key.find(':') != std::string::npos ? "put a space after the colon"
                                                                      : suggest(item.key, known);
    throw Mistake(item.key_place, fmt::format("unknown key {}; {}", quote(item.key), fix));
  }
}

const std::string& Setting::text() const {
  if (kind == Kind::null) fail("has no value; give it one");
  if (kind != Kind::scalar) fail(fmt::format("must be a single value, not a {}", kind == Kind::list ? "list" : "map"));
  return scalar;
}

std::vector<Setting> Setting::one_or_more() const { return kind == Kind::list ? items : std::vector{*this}; }

double Setting::number() const {
  const std::string_view written = text();
  const std::size_t slash = written.find('/');
  const auto numerator = parse_decimal(written.substr(0, slash));
  const auto denominator = slash == std::string_view::npos ? 1.0 : parse_decimal(written.substr(slash + 1));
  if (!numerator || !denominator) fail("is not a number; write it as in 2, 1.5, 1e-3 or 1/255");
  if (*denominator == 0) fail("divides by zero");
  return *numerator / *denominator;
}

std::int64_t Setting::integer(Range allowed) const {
  const double value = number();
  if (value != std::floor(value)) fail("must be a whole number");
  if (value < static_cast<double>(allowed.low) || value > static_cast<double>(allowed.high)) {
    fail(fmt::format("must be from {} to {}", allowed.low, allowed.high));
  }
  return static_cast<std::int64_t>(value);
}

bool Setting::flag() const {
  const std::string word = lowercase(text());
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  fail("must be true or false");
}

std::size_t Setting::choice(const Words& words, std::string_view where_listed) const {
  const auto found = std::ranges::find(words, lowercase(trim(text())));
  if (found == words.end()) fail("is unknown; " + suggest(scalar, words, where_listed));
  return found - words.begin();
}

Size Setting::size() const {
  if (kind == Kind::list) fail("is a list, which could mean either order; write WIDTHxHEIGHT, as in 640x480");
  std::string written = lowercase(text());
  constexpr std::string_view kTimesSign = "\xC3\x97";
  if (const std::size_t at = written.find(kTimesSign); at != std::string::npos) written.replace(at, 2, "x");
  const std::size_t cross = written.find('x');
  const auto side = [&](std::string_view part) {
    const std::optional<double> value = parse_decimal(part);
    if (!value || *value != std::floor(*value)) fail("is not a size; write WIDTHxHEIGHT, or one number for both");
    if (*value < 1 || *value > kMaxElements) fail(fmt::format("must have sides from 1 to {}", kMaxElements));
    return static_cast<std::int64_t>(*value);
  };
  return {side(written.substr(0, cross)), side(cross == std::string::npos ? written : written.substr(cross + 1))};
}

Type Setting::type() const { return static_cast<Type>(choice({kTypeNames.begin(), kTypeNames.end()})); }

const Format& Setting::format(const Words& suggestions) const {
  const Format* found = find_format(trim(text()));
  if (found == nullptr) fail("is not a format; " + suggest(scalar, suggestions));
  return *found;
}

const Setting* Setting::from() const {
  const Setting* name = items.size() == 1 ? find("from") : nullptr;
  if (name == nullptr || name->kind != Kind::scalar || parse_decimal(name->scalar)) return nullptr;
  return is_identifier(name->scalar.substr(0, name->scalar.find('.'))) ? name : nullptr;
}

Numbers Setting::numbers() const {
  Numbers result;
  for (const Setting* level = this; level->kind == Kind::list; level = level->items.data()) {
    if (level->items.empty()) level->fail("is an empty list; give it numbers");
    result.shape.push_back(std::ssize(level->items));
  }
  if (result.shape.size() > kMaxRank) fail(fmt::format("has more than {} dimensions", kMaxRank));
  flatten(*this, result.shape, 0, result.values);
  return result;
}

}  // namespace pipeline_runtime
