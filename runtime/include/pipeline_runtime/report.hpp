#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace pipeline_runtime {

/// Times in microseconds. The percentiles are within 0.5% of the true ones.
struct Summary {
  std::uint64_t count = 0;
  double mean = 0;
  double p50 = 0;
  double p90 = 0;
  double p99 = 0;
  double max = 0;
};

struct StepReport {
  enum class Kind : std::uint8_t { upload, kernel, download };

  Kind kind = Kind::kernel;
  std::vector<std::string> stages;   ///< The stages that share a kernel, or the tensor that is copied.
  int stream = 0;                    ///< Compute streams count from 0; the upload and download streams follow them.
  std::size_t bytes = 0;             ///< The size of all that it reads and writes.
  Summary latency_us;                ///< Empty for a copy that was never needed.
  std::vector<std::size_t> reads{};  ///< The earlier steps whose results it reads.
};

struct StageReport {
  std::string name;
  std::string op;
  std::vector<std::size_t> steps;  ///< Empty if no output needs the stage.
  Summary alone_us;                ///< Empty until Pipeline::profile has run.
};

/// One step of one frame on the timeline.
struct Span {
  std::uint64_t frame = 0;
  std::size_t step = 0;
  double start_us = 0;
  double duration_us = 0;
};

/// An output that is a list.
struct ListReport {
  std::string name;
  std::uint64_t full_frames = 0;  ///< Those in which it was at its capacity, among those that were downloaded.
};

struct Report {
  std::string backend;
  std::string device;
  std::string fallback;  ///< Why `backend: auto` chose the CPU, if it did.
  std::string board;     ///< A Jetson's model and power mode; empty elsewhere.
  std::string power_mode;
  std::uint64_t frames = 0;
  std::uint64_t late = 0;
  double fps = 0;
  std::size_t device_bytes = 0;
  std::size_t pinned_bytes = 0;
  Summary latency_us;  ///< From a frame's submission until its results can be read.
  std::vector<StepReport> steps;
  std::vector<StageReport> stages;
  std::vector<Span> timeline;  ///< The first frames only, so that memory stays constant.
  std::vector<ListReport> lists{};
  std::uint64_t bad_parameters = 0;  ///< The frames in which a tensor gave a parameter numbers that it cannot take.
};

}  // namespace pipeline_runtime
#pragma GCC visibility pop
