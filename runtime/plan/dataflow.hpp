#pragma once

#include <optional>
#include <set>
#include <vector>

#include "runtime/program/program.hpp"

namespace pipeline_runtime {

/// Which kernels write and read each tensor.
struct Dataflow {
  explicit Dataflow(const Program& program) : writer(program.tensors.size()), readers(program.tensors.size()) {
    for (std::size_t kernel = 0; kernel < program.kernels.size(); ++kernel) {
      reads.push_back(program.kernels[kernel].reads());
      writes.push_back(program.kernels[kernel].writes());
      for (const TensorId tensor : reads.back()) readers[tensor].insert(kernel);
      for (const TensorId tensor : writes.back()) writer[tensor] = kernel;
    }
  }

  /// The kernels whose results a kernel reads.
  [[nodiscard]] std::set<std::size_t> producers(std::size_t kernel) const {
    std::set<std::size_t> found;
    for (const TensorId tensor : reads[kernel]) {
      if (const auto& producer = writer[tensor]) found.insert(*producer);
    }
    return found;
  }

  // By tensor.
  std::vector<std::optional<std::size_t>> writer;
  std::vector<std::set<std::size_t>> readers;
  // By kernel.
  std::vector<std::vector<TensorId>> reads;
  std::vector<std::vector<TensorId>> writes;
};

/// Removes the kernels that are not marked.
inline void keep_kernels(Program& program, const std::vector<bool>& kept) {
  std::vector<Kernel> kernels;
  for (std::size_t kernel = 0; kernel < kept.size(); ++kernel) {
    if (kept[kernel]) kernels.push_back(std::move(program.kernels[kernel]));
  }
  program.kernels = std::move(kernels);
}

}  // namespace pipeline_runtime
