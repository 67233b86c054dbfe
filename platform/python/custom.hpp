// Custom stages from their declarations in _custom.py.
#pragma once

#include <pybind11/stl.h>

#include "pipeline_runtime/custom.hpp"
#include "platform/python/convert.hpp"

namespace pipeline_runtime::python {

inline StageParameter parameter_from(py::handle parameter) {
  return {field<std::string>(parameter, "name"), field<std::string>(parameter, "help"),
          field<std::optional<std::string>>(parameter, "_fallback"),
          static_cast<StageParameter::Kind>(field<int>(parameter, "_kind"))};
}

inline FormulaStage formula_from(py::handle stage) {
  return {field<std::string>(stage, "op"),
          field<std::string>(stage, "help"),
          field<std::vector<std::string>>(stage, "inputs"),
          vector_of(stage.attr("parameters"), parameter_from),
          field<std::vector<std::string>>(stage, "_formulas"),
          field<bool>(stage, "keeps_type")};
}

inline py::tuple setup_fields(const StepSetup& setup) {
  py::dict texts;
  for (const auto& [name, text] : setup.texts) texts[name.c_str()] = py::bytes(text);
  return py::make_tuple(setup.name, list_of(setup.inputs, tensor_fields), texts, setup.numbers);
}

inline StepBody body_from(const Function& body) {
  return [body](const StepCall& call) {
    body.with([&](py::handle run) {
      run(list_of(call.inputs, address_and_pitch), list_of(call.outputs, address_and_pitch), call.numbers,
          reinterpret_cast<std::uintptr_t>(call.stream), call.is_first, list_of(call.tensors, tensor_fields));
    });
  };
}

inline std::function<StepBody(const StepSetup&)> maker_from(py::handle stage, const char* backend) {
  if (stage.attr(backend).is_none()) return {};
  return [maker = Function(stage.attr("_make_body")), backend](const StepSetup& setup) {
    return maker.with([&](py::handle make) { return body_from(Function(make(backend, setup_fields(setup)))); });
  };
}

inline StepStage step_from(py::handle stage) {
  return {field<std::string>(stage, "op"),
          field<std::string>(stage, "help"),
          field<std::size_t>(stage, "inputs"),
          vector_of(stage.attr("parameters"), parameter_from),
          [results = Function(stage.attr("_results"))](const StepSetup& setup) {
            return results.with([&](py::handle ask) { return vector_of(ask(setup_fields(setup)), tensor_from); });
          },
          maker_from(stage, "cpu"),
          maker_from(stage, "cuda"),
          field<bool>(stage, "capturable")};
}

}  // namespace pipeline_runtime::python
