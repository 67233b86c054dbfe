#pragma once

#include <cstdint>
#include <string>

#include "runtime/program/program.hpp"

namespace pipeline_runtime {

/// Keeps a short file from growing into a program that takes minutes and gigabytes to plan. See docs/limits.md.
class Budget {
 public:
  /// The first tensors are the inputs, which cost nothing.
  explicit Budget(std::size_t inputs) : tensors_(inputs) {}

  /// Counts what the program has gained since the last call, and which is about to come `repeats` more times.
  /// Gives the limit that this passes, or nothing.
  std::string charge(const Program& program, std::int64_t repeats);

 private:
  std::size_t kernels_ = 0;
  std::size_t tensors_;
  std::int64_t operations_ = 0;
  std::int64_t table_bytes_ = 0;
};

}  // namespace pipeline_runtime
