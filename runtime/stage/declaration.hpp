// What a kind of stage declares. Validation and the reference both come from this.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <limits>
#include <string_view>
#include <vector>

#include "runtime/support/words.hpp"

namespace pipeline_runtime {

struct Results;
class Stage;
struct Setting;

struct Parameter {
  enum class Kind : std::uint8_t {
    number,
    integer,
    numbers,   ///< One, or a list.
    integers,  ///< Likewise.
    size,
    word,
    flag,
    array,  ///< A nested list or a .npy file.
    texts,  ///< One, or a list.
    lines,  ///< A list of texts, or a file with one in each line. A stage gets the list.
    named_numbers,
    tensor,  ///< The name of an input or a stage.
  };

  /// Which numbers can be meant.
  enum class Domain : std::uint8_t { finite, with_infinity, with_nan };

  Kind kind;
  std::string_view name;
  std::string_view help;
  Words words;
  std::string_view fallback;
  bool is_required = true;
  bool is_live = false;
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  Domain domain = Domain::finite;

  [[nodiscard]] Parameter otherwise(std::string_view value) const;
  [[nodiscard]] Parameter optional() const { return otherwise(""); }
  /// Kernels take it as an argument, so that it can change without compiling.
  [[nodiscard]] Parameter live() const;
  [[nodiscard]] Parameter within(double least, double most) const;
  [[nodiscard]] Parameter positive() const;
  /// For a limit, which infinity switches off.
  [[nodiscard]] Parameter or_infinite() const;
  /// For a value that ends up in a tensor, where NaN and infinity have their uses.
  [[nodiscard]] Parameter or_nan() const;

  /// What is wrong with a number outside its domain, or else nothing.
  [[nodiscard]] std::string_view objection_to(double value) const;
};

inline constexpr std::size_t kMaxStageInputs = 64;
inline constexpr std::array<std::string_view, 7> kCommonKeys = {"name",   "op",   "in",        "type",
                                                                "format", "fuse", "iterations"};

struct StageType {
  std::string_view op;
  std::string_view help;
  std::string_view example;  ///< The keys that follow `op` in a line of a pipeline file.
  std::size_t min_inputs = 1;
  std::size_t max_inputs = 1;
  bool accepts_yuv = false;
  /// `in` may be a map that renames the inputs.
  bool names_inputs = false;
  /// It reads its input as of the frame before, so with `like` it may close a cycle.
  bool delays_input = false;
  /// A custom stage may take its op, as programs could before it was built in.
  bool yields_to_custom = false;
  /// Its inputs come with Tensor::list. Any other stage sees a list as [capacity, columns].
  bool reads_lists = false;
  std::vector<Parameter> parameters;
  std::function<Results(Stage&)> lower;
};

using Registry = std::vector<StageType>;

/// Also gives a word its declared spelling.
void check_value(const Parameter& parameter, Setting& setting);
/// Checks a stage's keys against its declaration, and gives them with the defaults added.
Setting checked_keys(const StageType& type, const Setting& keys);

namespace parameter {

template <Parameter::Kind kKind>
Parameter of_kind(std::string_view name, std::string_view help) {
  return {kKind, name, help};
}

inline constexpr auto number = of_kind<Parameter::Kind::number>;
inline constexpr auto integer = of_kind<Parameter::Kind::integer>;
inline constexpr auto numbers = of_kind<Parameter::Kind::numbers>;
inline constexpr auto integers = of_kind<Parameter::Kind::integers>;
inline constexpr auto size = of_kind<Parameter::Kind::size>;
inline constexpr auto flag = of_kind<Parameter::Kind::flag>;
inline constexpr auto array = of_kind<Parameter::Kind::array>;
inline constexpr auto texts = of_kind<Parameter::Kind::texts>;
inline constexpr auto lines = of_kind<Parameter::Kind::lines>;
inline constexpr auto named_numbers = of_kind<Parameter::Kind::named_numbers>;
inline constexpr auto tensor = of_kind<Parameter::Kind::tensor>;

inline Parameter word(std::string_view name, Words words, std::string_view help) {
  return {Parameter::Kind::word, name, help, std::move(words)};
}

}  // namespace parameter
}  // namespace pipeline_runtime
