#include "runtime/plan/budget.hpp"

#include <fmt/core.h>

#include <utility>

namespace pipeline_runtime {
namespace {

constexpr std::int64_t kMaxKernels = 30'000;
constexpr std::int64_t kMaxOperations = 500'000;
constexpr std::int64_t kMaxTableBytes = 256 << 20;
/// A larger window counts as a table of weights.
constexpr std::int64_t kOperationsOfWindow = 9;

}  // namespace

std::string Budget::charge(const Program& program, std::int64_t repeats) {
  const Budget before = *this;
  for (; kernels_ < program.kernels.size(); ++kernels_) {
    const Formula* formula = program.kernels[kernels_].formula();
    if (formula == nullptr) continue;
    const Stencil* counted = nullptr;  // Channels share theirs.
    for (const Value& value : formula->values()) {
      ++operations_;
      if (value->op != Op::window || value->stencil->is_run || std::exchange(counted, value->stencil.get()) != nullptr)
        continue;
      const auto taps = std::ssize(value->stencil->taps);
      operations_ += std::min(taps, kOperationsOfWindow);
      table_bytes_ += taps * std::int64_t{sizeof(float)};
    }
  }
  for (; tensors_ < program.tensors.size(); ++tensors_) {
    const TensorEntry& tensor = program.tensors[tensors_];
    operations_ += std::ssize(tensor.spec.geometry);
    if (tensor.contents) table_bytes_ += static_cast<std::int64_t>(tensor.contents->bytes());
  }
  const auto in_the_end = [&](auto counter) {
    return static_cast<std::int64_t>(this->*counter + repeats * (this->*counter - before.*counter));
  };
  if (in_the_end(&Budget::kernels_) > kMaxKernels) return fmt::format("{} kernels before fusion", kMaxKernels);
  if (in_the_end(&Budget::operations_) > kMaxOperations) return fmt::format("{} operations", kMaxOperations);
  if (in_the_end(&Budget::table_bytes_) > kMaxTableBytes) return fmt::format("{} MiB of tables", kMaxTableBytes >> 20);
  return {};
}

}  // namespace pipeline_runtime
