#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/config/setting.hpp"
#include "runtime/support/words.hpp"

namespace pipeline_runtime {

struct Environment;

/// A nested list, or a .npy file.
Numbers read_array(const Setting& setting, const std::string& folder, const Environment& environment);

/// A stage's parameters as the file gives them, with their defaults. All that it refers to must outlive it.
class StageKeys {
 public:
  StageKeys(const Setting& keys, const std::string& folder, const Environment& environment)
      : keys_(keys), folder_(folder), environment_(environment) {}

  [[nodiscard]] const Setting& keys() const { return keys_; }
  [[nodiscard]] bool has(std::string_view key) const { return keys_.find(key) != nullptr; }
  const Setting& operator[](std::string_view key) const { return keys_.require(key); }
  [[nodiscard]] std::int64_t integer(std::string_view key) const;
  /// It must be finite, as its Parameter is unless that says `or_nan`.
  [[nodiscard]] Numbers array(std::string_view key) const;
  [[nodiscard]] Numbers array_or_nan(std::string_view key) const;
  [[nodiscard]] std::string path(std::string_view key) const;
  /// An axis of a tensor, which may count from the end.
  [[nodiscard]] int axis(std::string_view key, int rank) const;
  /// Reports a mistake that is no single key's.
  [[noreturn]] void fail(const std::string& cause) const;
  [[nodiscard]] std::string op() const { return lowercase((*this)["op"].text()); }
  /// The `type` key, or else the stage's natural type.
  [[nodiscard]] Type result_type(Type natural) const { return has("type") ? (*this)["type"].type() : natural; }

 private:
  const Setting& keys_;
  const std::string& folder_;
  const Environment& environment_;
};

}  // namespace pipeline_runtime
