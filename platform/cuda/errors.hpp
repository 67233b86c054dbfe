#pragma once

#include <string>
#include <string_view>

#include "pipeline_runtime/error.hpp"

namespace pipeline_runtime::cuda {

/// Runs `work`, and has its failures name a subject such as "stage 'blur'".
template <class Work>
void with_subject(const std::string& subject, Work&& work) {
  try {
    work();
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with(subject)) throw;
    throw Error(subject + ": " + error.what());
  }
}

}  // namespace pipeline_runtime::cuda
