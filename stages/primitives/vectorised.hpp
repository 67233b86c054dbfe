#pragma once

#include "runtime/program/primitive.hpp"

namespace pipeline_runtime::stages {

#if defined(__x86_64__)
template <class Task>
[[gnu::flatten, gnu::target("avx2")]] void run_with_avx2(const Task& task, std::int64_t index) {
  task(index);
}
#endif

/// As PrimitiveCall::for_each. On x86 the task is compiled a second time, for AVX2; NEON needs no choice.
template <class Task>
void for_each_vectorised(const PrimitiveCall& call, std::int64_t count, const Task& task) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2"))
    return call.for_each(count, [&](std::int64_t index) { run_with_avx2(task, index); });
#endif
  call.for_each(count, task);
}

}  // namespace pipeline_runtime::stages
