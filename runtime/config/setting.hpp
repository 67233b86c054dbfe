#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "runtime/config/mistake.hpp"
#include "runtime/support/words.hpp"
#include "runtime/tensor/format.hpp"

namespace pipeline_runtime {

/// Numbers of any rank, at full precision. A single number has an empty shape.
struct Numbers {
  Shape shape;
  std::vector<double> values;
  std::optional<Type> stored_as;  ///< If they come from a file.
};

/// A YAML value that remembers where it was written. Its readers throw a Mistake that points there.
struct Setting {
  enum class Kind : std::uint8_t { null, scalar, list, map };

  Kind kind = Kind::null;
  std::string scalar;
  std::vector<Setting> items;  ///< Of a list, or of a map, where each has a key.
  Place place;
  std::string key;  ///< A list's items have the list's.
  Place key_place;

  // For values that no file holds.
  static Setting of_text(std::string_view key, std::string_view text, const Place& place);
  static Setting of_numbers(const std::string& key, const Numbers& numbers, const Place& place);

  /// Reports that this value, which it quotes, `problem`: as in "is not a number".
  [[noreturn]] void fail(const std::string& problem) const;

  [[nodiscard]] const Setting* find(std::string_view name) const;
  [[nodiscard]] const Setting& require(std::string_view name) const;
  /// Adds or replaces a map's entry.
  Setting& put(Setting entry);
  void erase(std::string_view name);
  /// Checks that this is a map with no other keys.
  void allow_keys(const Words& known) const;

  [[nodiscard]] const std::string& text() const;
  /// A list's items, or else this value alone.
  [[nodiscard]] std::vector<Setting> one_or_more() const;
  /// Decimal, or a fraction.
  [[nodiscard]] double number() const;
  [[nodiscard]] std::int64_t integer(Range allowed) const;
  [[nodiscard]] bool flag() const;
  /// Which of the words it is, in any letter case. `where_listed` stands in a message for a long list of them.
  [[nodiscard]] std::size_t choice(const Words& words, std::string_view where_listed = {}) const;
  [[nodiscard]] Size size() const;
  [[nodiscard]] Type type() const;
  [[nodiscard]] const Format& format(const Words& suggestions = format_names()) const;
  /// The name in `{from: NAME}`; null for any other value.
  [[nodiscard]] const Setting* from() const;
  /// A number or a nested list.
  [[nodiscard]] Numbers numbers() const;
};

/// A decimal number, whatever the locale.
std::optional<double> parse_decimal(std::string_view text);

}  // namespace pipeline_runtime
