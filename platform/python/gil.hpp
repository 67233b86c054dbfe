// Crossing between Python and the library. No thread holds the GIL while it waits for one of the library's locks.
#pragma once

#include <cxxabi.h>
#include <pybind11/pybind11.h>
#include <unistd.h>

#include <memory>
#include <string>
#include <utility>

#include "pipeline_runtime/error.hpp"

namespace pipeline_runtime::python {

namespace py = pybind11;

/// Python ends a daemon thread that asks for the GIL during exit by unwinding it, which C++ frames turn into an abort.
/// Here it sleeps instead, as it does from Python 3.14 on.
template <class Take>
auto take_gil(const Take& take) noexcept {
  try {
    return take();
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

class WithoutGil {
 public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil() {
    take_gil([this] { PyEval_RestoreThread(thread_); });
  }

 private:
  PyThreadState* thread_ = PyEval_SaveThread();
};

class WithGil {
 public:
  WithGil() { ++depth; }
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil() {
    PyGILState_Release(state_);
    --depth;
  }

  /// Above 0, the library is further up this thread's stack, and may hold its locks.
  static inline thread_local int depth = 0;

 private:
  PyGILState_STATE state_ = take_gil(PyGILState_Ensure);
};

/// A Python function that any thread may copy, call and destroy.
class Function {
 public:
  explicit Function(py::object function)
      : function_(new py::object(std::move(function)), [](const py::object* last) {
          const WithGil gil;
          delete last;
        }) {}

  /// Gives the function to `use`, with the GIL held. A Python exception leaves as an Error that says where it arose.
  template <class Use>
  auto with(const Use& use) const {
    const WithGil gil;
    try {
      return use(*function_);
    } catch (py::error_already_set& raised) {
      const py::object explain = py::module_::import("pipeline_runtime._errors").attr("explain");
      const auto cause = explain(raised.value(), raised.trace() ? raised.trace() : py::none()).cast<std::string>();
      // Ctrl-C lands in whatever Python runs next. It is raised again for the caller, whom it was meant for.
      if (raised.matches(PyExc_KeyboardInterrupt)) PyErr_SetInterrupt();
      throw Error(cause);
    }
  }

 private:
  std::shared_ptr<const py::object> function_;
};

}  // namespace pipeline_runtime::python
