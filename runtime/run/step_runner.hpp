#pragma once

#include <string>

#include "runtime/program/program.hpp"

namespace pipeline_runtime {

/// Calls a custom step's body for a back end. Its failures are Errors that name the stage.
class StepRunner {
 public:
  /// Device memory is for the CUDA body, and any other for the CPU's.
  StepRunner(const ExternalCall& step, const Program& program, Memory memory);

  /// `locate` gives a tensor's first byte for this frame.
  template <class Locate>
  void run(const Locate& locate, Stream stream) {
    for (std::size_t i = 0; i < step_.reads.size(); ++i) call_.inputs[i].data = locate(step_.reads[i]);
    for (std::size_t i = 0; i < step_.writes.size(); ++i) call_.outputs[i].data = locate(step_.writes[i]);
    call(stream);
  }
  void reset() { call_.is_first = true; }
  /// Whether a live parameter has changed what the body would be told, since it was last called.
  [[nodiscard]] bool is_outdated() const;

 private:
  void call(Stream stream);

  const ExternalCall& step_;
  const Program& program_;
  StepCall call_;
  StepBody body_;
};

/// Why a program cannot run on the CPU alone; nothing if all of its steps have that body.
std::string missing_cpu_body(const Program& program);

}  // namespace pipeline_runtime
