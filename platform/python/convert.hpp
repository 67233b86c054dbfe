// The library's plain data as Python's, and back. Arrays cross as addresses, so that any version of NumPy will do.
#pragma once

#include <pybind11/stl.h>

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "pipeline_runtime/pipeline.hpp"
#include "platform/python/gil.hpp"

namespace pipeline_runtime::python {

using py::literals::operator""_a;

/// A message may quote a file, or a file's name, that is not UTF-8.
inline py::str text_of(std::string_view text) {
  return py::reinterpret_steal<py::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

template <class T>
T field(py::handle object, const char* name) {
  return object.attr(name).cast<T>();
}

template <class Pointer>
Pointer pointer_to(std::uintptr_t address) {
  return reinterpret_cast<Pointer>(address);  // NOLINT(performance-no-int-to-ptr)
}

template <class Items, class Convert>
py::list list_of(const Items& items, const Convert& convert) {
  py::list list;
  for (const auto& item : items) list.append(convert(item));
  return list;
}

template <class Convert>
auto vector_of(py::handle items, const Convert& convert) {
  std::vector<decltype(convert(items))> vector;
  for (const py::handle item : items) vector.push_back(convert(item));
  return vector;
}

inline py::tuple tensor_fields(const TensorInfo& tensor) {
  std::vector<double> grid;
  if (tensor.map) grid = {tensor.map->origin[0], tensor.map->origin[1], tensor.map->resolution};
  return py::make_tuple(tensor.name, static_cast<int>(tensor.type), tensor.shape, tensor.format, tensor.planar,
                        tensor.stacked, tensor.exact, tensor.transforms, tensor.camera_matrices, tensor.columns,
                        list_of(tensor.labels, text_of), grid);
}

inline TensorInfo tensor_from(py::handle fields) {
  const auto at = py::reinterpret_borrow<py::tuple>(fields);
  const auto grid = at[11].cast<std::vector<double>>();
  return {at[0].cast<std::string>(),
          static_cast<Type>(at[1].cast<int>()),
          at[2].cast<Shape>(),
          at[3].cast<std::string>(),
          at[4].cast<bool>(),
          at[5].cast<bool>(),
          at[6].cast<bool>(),
          at[7].cast<std::vector<Matrix3>>(),
          at[8].cast<std::vector<Matrix3>>(),
          LensState::raw,
          "",
          at[9].cast<std::vector<std::string>>(),
          at[10].cast<std::vector<std::string>>(),
          grid.empty() ? std::nullopt : std::optional(MapGrid{{grid.at(0), grid.at(1)}, grid.at(2)})};
}

inline py::tuple address_and_pitch(const View& view) {
  return py::make_tuple(reinterpret_cast<std::uintptr_t>(view.data), view.pitch);
}

inline View view_from(py::handle view) {
  return {.data = pointer_to<void*>(field<std::uintptr_t>(view, "address")),
          .rows = field<std::size_t>(view, "rows"),
          .row_bytes = field<std::size_t>(view, "row_bytes"),
          .pitch = field<std::size_t>(view, "pitch"),
          .memory = static_cast<Memory>(field<int>(view, "memory")),
          .big_endian = field<bool>(view, "big_endian"),
          .chroma = pointer_to<void*>(field<std::uintptr_t>(view, "chroma")),
          .chroma_pitch = field<std::size_t>(view, "chroma_pitch")};
}

inline py::dict dict_of(const Summary& s) {
  return py::dict("count"_a = s.count, "mean"_a = s.mean, "p50"_a = s.p50, "p90"_a = s.p90, "p99"_a = s.p99,
                  "max"_a = s.max);
}

/// With the keys of the JSON report, but for `full_frames`, which the package moves into `outputs`.
inline py::dict dict_of(const Report& report) {
  const py::list steps = list_of(report.steps, [](const StepReport& step) {
    constexpr std::array kKinds = {"upload", "kernel", "download"};
    return py::dict("kind"_a = kKinds.at(static_cast<std::size_t>(step.kind)), "stages"_a = step.stages,
                    "reads"_a = step.reads, "stream"_a = step.stream, "bytes"_a = step.bytes,
                    "latency_us"_a = dict_of(step.latency_us));
  });
  const py::list stages = list_of(report.stages, [](const StageReport& stage) {
    return py::dict("name"_a = stage.name, "op"_a = stage.op, "steps"_a = stage.steps,
                    "alone_us"_a = dict_of(stage.alone_us));
  });
  py::dict dict("backend"_a = report.backend, "device"_a = text_of(report.device), "frames"_a = report.frames,
                "late"_a = report.late, "fps"_a = report.fps, "device_bytes"_a = report.device_bytes,
                "pinned_bytes"_a = report.pinned_bytes, "latency_us"_a = dict_of(report.latency_us), "steps"_a = steps,
                "stages"_a = stages, "bad_parameters"_a = report.bad_parameters, "full_frames"_a = py::dict());
  for (const ListReport& list : report.lists) dict["full_frames"][text_of(list.name)] = list.full_frames;
  if (!report.fallback.empty()) dict["fallback"] = text_of(report.fallback);
  if (!report.board.empty()) dict["board"] = text_of(report.board);
  if (!report.power_mode.empty()) dict["power_mode"] = text_of(report.power_mode);
  return dict;
}

}  // namespace pipeline_runtime::python
