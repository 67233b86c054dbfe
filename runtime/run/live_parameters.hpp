#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pipeline_runtime/pipeline.hpp"
#include "runtime/plan/lowering.hpp"
#include "runtime/plan/plan.hpp"

namespace pipeline_runtime {

/// Turns a new value into what kernels are handed, by lowering its stage again. So a stage needs no code for changes,
/// and a value that was set gives the same bytes as one that was loaded.
class LiveParameters {
 public:
  struct Change : Lowering::Difference {
    std::vector<std::uint32_t> parameters;  ///< All of Program::parameters.
    std::vector<TensorInfo> outputs;        ///< If pixels have moved.
  };

  /// Files are read once, here and in `make_plan`, so a change works whatever has become of them.
  LiveParameters(const PipelineFile& file, const Environment& environment);

  [[nodiscard]] Plan make_plan(const Target& target) const;
  [[nodiscard]] std::vector<std::string> warnings() const;
  [[nodiscard]] std::vector<LiveParameter> list() const;
  /// A mistake throws, and changes nothing.
  Change set(const std::string& key, const std::vector<double>& values);

 private:
  struct Entry {
    std::size_t stage = 0;
    const Parameter* declared = nullptr;
    std::string name;  ///< Within a map of named numbers.
    LiveParameter current;
  };

  [[nodiscard]] std::vector<Entry> entries() const;
  [[nodiscard]] Entry& find(const std::string& key, const Place& origin);
  [[nodiscard]] Setting setting_with(const Entry& entry, const std::vector<double>& values, const Place& origin) const;

  const PipelineFile& file_;
  Environment environment_;
  Graph graph_;
  // With the values of now, from the first change on.
  std::optional<Lowering> lowered_;
  std::vector<Entry> entries_;
};

}  // namespace pipeline_runtime
