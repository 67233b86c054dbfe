// The lengths of lists, which come in and go out as the numbers of their views' rows.
#pragma once

#include <algorithm>
#include <cstring>

#include "runtime/program/program.hpp"

namespace pipeline_runtime {

/// Before each frame is launched.
inline void take_list_lengths(const std::vector<View>& inputs, Program& program) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (const auto& parameter = program.tensors[program.inputs[i]].length_parameter)
      program.parameters[*parameter] = static_cast<std::uint32_t>(inputs[i].rows);
  }
}

/// The number in an i32 [1], given the views of all of the program's outputs.
inline std::int32_t number_in(TensorId output, const Program& program, const std::vector<View>& outputs) {
  std::int32_t number = 0;
  std::memcpy(&number, outputs[std::ranges::find(program.outputs, output) - program.outputs.begin()].data,
              sizeof number);
  return number;
}

}  // namespace pipeline_runtime
