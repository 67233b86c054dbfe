// Groups a patch's loads into aligned vector loads.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "platform/cuda/codegen/kernel_memory.hpp"

namespace pipeline_runtime::cuda {

/// `bytes` bytes, from `base + offset` bytes into a row.
struct VectorLoad {
  TensorId tensor = 0;
  Value row;
  Value base;
  std::int64_t offset = 0;
  std::int64_t bytes = 0;
  /// If that place may be unaligned, where the aligned words that cover it start.
  std::vector<Value> words;
  /// If the next lane passes it the second of its two words, this takes the place of `base` for the first.
  std::optional<Value> passing_base;
};

/// Where lanes lie a word apart, each loads one aligned word of a caller's row, and passes it to the lane before.
struct PassedWords {
  Value base;  ///< Of the loads that lie so.
  Value passing_base;
};

struct Vectors {
  struct Element {
    std::size_t vector = 0;
    std::int64_t byte = 0;
  };

  std::vector<VectorLoad> loads;
  std::unordered_map<Value, Element> elements;  ///< By Op::load.
};

/// Loads share a vector if their addresses differ by a constant, and what they have in common is aligned for it.
/// Failing that, a run of narrow elements is cut out of the words around it.
Vectors group_loads(const std::vector<Value>& values, const KernelMemory& memory,
                    const std::optional<PassedWords>& passed_words);

}  // namespace pipeline_runtime::cuda
