// pipeline_runtime._core: the library's calls, one for one. The package around it makes them Pythonic.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "pipeline_runtime/pipeline.hpp"
#include "platform/python/convert.hpp"
#include "platform/python/custom.hpp"
#include "platform/python/dlpack.hpp"
#include "platform/python/gate.hpp"
#include "platform/python/playback.hpp"

namespace pipeline_runtime::python {
namespace {

struct FrameError : Error {
  using Error::Error;
};

struct FullError : Error {
  using Error::Error;
};

void check(const Pipeline& pipeline, Status status) {
  if (status == Status::bad_frame) throw FrameError(pipeline.error());
  if (status == Status::full) throw FullError(pipeline.error());
  if (status != Status::ok) throw Error(pipeline.error());
}

void translate(std::exception_ptr thrown) {
  const auto raise = [](const char* type, const Error& error) {
    PyErr_SetObject(py::module_::import("pipeline_runtime._errors").attr(type).ptr(),
                    text_of(without_passwords(error.what())).ptr());
  };
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const ConfigError& error) {
    raise("ConfigError", error);
  } catch (const FrameError& error) {
    raise("FrameError", error);
  } catch (const FullError& error) {
    raise("FullError", error);
  } catch (const Error& error) {
    raise("Error", error);
  }
}

/// Plans on a copy, which other threads cannot change meanwhile.
template <class Work>
auto planned(Description copy, const Work& work) {  // NOLINT(performance-unnecessary-value-param)
  const WithoutGil released;
  return work(copy);
}

/// Without a `__reduce__`, pickle's oldest protocols make pybind11 throw where nothing can catch it.
template <class Held>
py::class_<Held> unpicklable(py::module_& module, const char* name) {
  return py::class_<Held>(module, name).def("__reduce__", [name](py::handle /*self*/) -> py::object {
    throw py::type_error(std::string("cannot pickle a ") + name +
                         "; pass the file's path, and load it in the other process");
  });
}

io::Notify notifier_of(const py::object& log) {
  return [warn = Function(log)](const std::string& notice) {
    warn.with([&](py::handle write) { write("%s", text_of(without_passwords(notice))); });
  };
}

void bind_custom_stages(py::module_& module) {
  unpicklable<CustomStages>(module, "CustomStages")
      .def(py::init())
      .def("add_formula", [](CustomStages& stages, py::handle stage) { stages.add(formula_from(stage)); })
      .def("add_step", [](CustomStages& stages, py::handle stage) { stages.add(step_from(stage)); })
      .def("load_plugin", &CustomStages::load_plugin);
}

void bind_description(py::module_& module) {
  const auto name_of = [](const auto& declaration) { return declaration.name; };
  unpicklable<Description>(module, "Description")
      .def_static("load", &Description::load)
      .def_static("parse", &Description::parse)
      .def("set", &Description::set)
      .def("set_source", &Description::set_source)
      .def("set_tensor",
           [](Description& description, py::handle tensor) { description.set_input(tensor_from(tensor)); })
      .def("set_image", py::overload_cast<const std::string&, const std::string&, std::int64_t, std::int64_t>(
                            &Description::set_input))
      .def("set_calibration",
           [](Description& description, const std::string& input, std::int64_t width, std::int64_t height,
              const Matrix3& camera_matrix, const std::string& model, const std::vector<double>& distortion,
              const Matrix3& rectification, const std::array<double, 12>& projection) {
             description.set_calibration(input,
                                         {width, height, camera_matrix, model, distortion, rectification, projection});
           })
      .def("set_custom_stages", &Description::set_custom_stages)
      .def("add_output", [](Description& description, const std::string& name) { description.add_output(name); })
      .def("with_sources",
           [](const Description& description, const std::set<std::string>& told, const py::object& log) {
             const io::Notify notify = notifier_of(log);
             return planned(description, [&](const Description& copy) { return with_sources(copy, told, notify); });
           })
      .def("name", [](const Description& description) { return text_of(description.name()); })
      .def("inputs", [name_of](const Description& description) { return list_of(description.inputs(), name_of); })
      .def("outputs", [name_of](const Description& description) { return list_of(description.outputs(), name_of); })
      .def("in_flight", [](const Description& description) { return description.options().in_flight; })
      .def("check",
           [](const Description& description) {
             return list_of(planned(description, std::mem_fn(&Description::check)), tensor_fields);
           })
      .def("explain",
           [](const Description& description) {
             return text_of(planned(description, std::mem_fn(&Description::explain)));
           })
      .def("compile", [](const Description& description, const std::string& architecture) {
        return planned(description, [&](const Description& copy) { return copy.compile(architecture); });
      });
}

void bind_result(py::module_& module) {
  unpicklable<Result>(module, "Result")
      .def("stamp", &Result::stamp)
      .def("release", &Result::release)
      .def("outputs", [](const Result& result) { return list_of(result.outputs(), address_and_pitch); })
      .def("rows", [](const Result& result) { return list_of(result.outputs(), std::mem_fn(&View::rows)); })
      .def("has_bad_parameters", &Result::has_bad_parameters)
      .def("tensors", [](const Result& result) { return list_of(result.tensors(), tensor_fields); });
}

void open(Gate& gate, Description copy, const py::object& log) {  // NOLINT(performance-unnecessary-value-param)
  gate.open(copy, [log = Function(log)](LogLevel level, const char* message) {
    // The levels of `logging` are ten times spdlog's.
    log.with([&](py::handle write) { write(10 * static_cast<int>(level), text_of(message)); });
  });
}

void submit(Gate& gate, py::handle inputs, std::uint64_t stamp) {
  const Frame frame{vector_of(inputs, view_from), stamp};
  gate.use([&](Pipeline& pipeline) { check(pipeline, pipeline.submit(frame)); });
}

Result wait(Gate& gate) {
  Result result;
  gate.use([&](Pipeline& pipeline) { check(pipeline, pipeline.wait(result)); });
  return result;
}

Result run(Gate& gate, py::handle inputs, std::uint64_t stamp) {
  const Frame frame{vector_of(inputs, view_from), stamp};
  Result result;
  gate.use([&](Pipeline& pipeline) { check(pipeline, pipeline.run(frame, result)); });
  return result;
}

void enqueue(Gate& gate, py::handle inputs, py::handle outputs, std::uintptr_t stream) {
  const std::vector<View> from = vector_of(inputs, view_from);
  const std::vector<View> to = vector_of(outputs, view_from);
  gate.use([&](Pipeline& pipeline) { check(pipeline, pipeline.enqueue(from, to, pointer_to<Stream>(stream))); });
}

void on_result(Gate& gate, const py::object& callback) {
  const Function function(callback);
  gate.use([&](Pipeline& pipeline) {
    pipeline.on_result([&gate, &pipeline, function](Status status, Result result) {
      Gate::delivering = &gate;
      function.with([&](py::handle deliver) {
        deliver(std::move(result), text_of(status == Status::ok ? "" : pipeline.error()));
      });
    });
  });
}

void bind_pipeline(py::module_& module) {
  unpicklable<Gate>(module, "Pipeline")
      .def(py::init())
      .def("open", open)
      .def("close", &Gate::close)
      .def("submit", submit)
      .def("wait", wait)
      .def("run", run)
      .def("enqueue", enqueue)
      .def("on_result", on_result)
      .def("ready", [](Gate& gate) { return gate.use_until_the_end(std::mem_fn(&Pipeline::ready)); })
      .def("reset", [](Gate& gate) { gate.use_until_the_end(std::mem_fn(&Pipeline::reset)); })
      .def("report", [](Gate& gate) { return dict_of(gate.use_until_the_end(std::mem_fn(&Pipeline::report))); })
      .def("inputs", [](Gate& gate) { return list_of(gate.use(std::mem_fn(&Pipeline::inputs)), tensor_fields); })
      .def("outputs",
           [](Gate& gate) {
             return list_of(gate.use_until_the_end(std::mem_fn(&Pipeline::current_outputs)), tensor_fields);
           })
      .def("live_parameters",
           [](Gate& gate) {
             return list_of(
                 gate.use_until_the_end(std::mem_fn(&Pipeline::live_parameters)),
                 [](const LiveParameter& live) { return py::make_tuple(live.key, live.shape, live.values); });
           })
      .def("set",
           [](Gate& gate, const std::string& key, const std::vector<double>& values) {
             gate.use_until_the_end([&](Pipeline& pipeline) { pipeline.set(key, values); });
           })
      .def("pin",
           [](Gate& gate, std::uintptr_t address, std::size_t bytes) {
             gate.use([&](Pipeline& pipeline) { pipeline.pin(pointer_to<void*>(address), bytes); });
           })
      .def("profile", [](Gate& gate, py::handle inputs) {
        const std::vector<View> views = vector_of(inputs, view_from);
        gate.use([&](Pipeline& pipeline) { pipeline.profile(views); });
      });
}

void bind_playback(py::module_& module) {
  unpicklable<Playback>(module, "Playback")
      .def(py::init([](const Description& description, py::handle inputs, std::optional<std::uint64_t> frames,
                       const py::object& log) {
        const std::vector<TensorInfo> built = vector_of(inputs, tensor_from);
        const io::Notify notify = notifier_of(log);
        return planned(description, [&](const Description& copy) {
          return std::make_unique<Playback>(copy, built, frames, notify);
        });
      }))
      .def("read",
           [](Playback& playback, py::handle inputs) {
             std::vector<View> views = vector_of(inputs, view_from);
             const WithoutGil released;
             return playback.read(std::move(views));
           })
      .def("has_camera", &Playback::has_camera)
      .def("unmatched", &Playback::unmatched);
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  py::register_local_exception_translator(translate);
  bind_custom_stages(module);
  bind_description(module);
  bind_result(module);
  bind_pipeline(module);
  bind_playback(module);
  module.def("read_dlpack", read_dlpack);
  module.def("is_called_back", [] { return WithGil::depth > 0; });
}

}  // namespace pipeline_runtime::python
