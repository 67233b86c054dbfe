// The numbers that may change between frames: kernel arguments that the host sets, or elements of a tensor.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/stage/declaration.hpp"
#include "runtime/stage/keys.hpp"
#include "runtime/stage/tensor.hpp"

namespace pipeline_runtime {

struct Program;

/// A live parameter's numbers, as a kernel gets them.
struct LiveNumbers {
  Shape shape;  ///< Empty for one number.
  std::vector<Value> values;
  std::optional<std::vector<double>> known;  ///< Unless a tensor gives them.
};

/// What `{from: TENSOR}` names, by parameter.
using ParameterSources = std::map<std::string, Tensor, std::less<>>;

/// A stage's live parameters. The file may give the numbers, or `{from: TENSOR}` may.
class LiveValues {
 public:
  LiveValues(const StageKeys& keys, const ParameterSources& sources, Program& program, std::size_t stage)
      : keys_(keys), sources_(sources), program_(program), stage_(stage) {}

  /// The tensor that gives a parameter, or null. An entry of a map has a key such as `params.gain`.
  [[nodiscard]] const Tensor* source_of(std::string_view key) const;
  /// As f32.
  Value live_number(std::string_view key);
  LiveNumbers live_numbers(std::string_view key);
  /// Flags each frame in which this does not hold of the numbers that a tensor gave. The declared limits need no call.
  void check_each_frame(std::string_view key, const Value& holds);
  /// Holds each such tensor to its parameter's declaration: its shape at once, and its numbers in each frame.
  void check_declared_limits(const StageType& type);

  // Values that reach a kernel as arguments, not in its code.
  Value live(double real);
  std::vector<Value> live(const std::vector<double>& reals);
  Value live(std::int64_t integer, Range range);

 private:
  [[nodiscard]] const Setting& setting_at(std::string_view key) const;
  void check_source(const Parameter& parameter, const std::string& key);

  StageKeys keys_;
  const ParameterSources& sources_;
  Program& program_;
  std::size_t stage_;
};

}  // namespace pipeline_runtime
