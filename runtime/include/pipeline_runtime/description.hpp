#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pipeline_runtime/custom.hpp"
#include "pipeline_runtime/error.hpp"
#include "pipeline_runtime/tensor.hpp"

#pragma GCC visibility push(default)
namespace pipeline_runtime {

/// What a pipeline file says about an input. What it leaves out is empty or 0.
struct InputDeclaration {
  std::string name;
  std::string place;  ///< "file:line:column", for messages.
  std::string source;
  std::string folder;             ///< What a relative `source` is relative to.
  bool source_sets_size = false;  ///< The source was replaced, and its size wins over the declared one.
  std::string format;
  std::int64_t width = 0;
  std::int64_t height = 0;
  std::optional<Type> type;
  Shape shape;
  bool bt709 = false;
  bool full_range = false;
  bool constant = false;  ///< Loaded with the pipeline, and no part of a frame.
  bool has_calibration = false;
  bool bt2020 = false;
  bool has_color_space = false;        ///< Otherwise a video's own tags count.
  bool has_color_range = false;        ///< Likewise.
  bool upright = false;                ///< A picture's or a video's rotation tag is applied.
  std::int64_t pitch = 0;              ///< Bytes from one row of a raw frame to the next.
  std::vector<std::string> columns{};  ///< Of a list, whose `shape` is its capacity and their number.
};

struct OutputDeclaration {
  std::string name;
  std::string place;               ///< "file:line:column", for messages.
  std::vector<std::string> paths;  ///< Where `pipeline-run` writes it.
};

/// The `runtime` keys.
struct Options {
  enum class Backend : std::uint8_t { automatic, cuda, cpu };
  enum class Launch : std::uint8_t { automatic, graph, streams };
  enum class Transfer : std::uint8_t { automatic, copy, mapped };
  enum class WhenFull : std::uint8_t { automatic, wait, drop_oldest, drop_newest };
  enum class Rows : std::uint8_t { any, aligned };
  enum class Priority : std::uint8_t { normal, high };

  Backend backend = Backend::automatic;
  int streams = 4;
  int in_flight = 3;
  bool fuse = true;
  Launch launch = Launch::automatic;
  Transfer memory = Transfer::automatic;
  WhenFull when_full = WhenFull::automatic;
  std::optional<double> deadline_ms;
  Rows rows = Rows::any;
  std::optional<double> sync_ms;  ///< The file's own sources are matched by time, within this.
  Priority priority = Priority::normal;
};

/// A camera, as ROS's CameraInfo describes it. Matrices are given row by row.
struct Calibration {
  std::int64_t width = 0;
  std::int64_t height = 0;
  Matrix3 camera_matrix{};
  std::string distortion_model = "plumb_bob";
  std::vector<double> distortion{};
  Matrix3 rectification{};  ///< Zeros for none.
  std::array<double, 12> projection{};
};

/// A pipeline file, read but not yet built. Nothing here needs a GPU, and every mistake throws ConfigError.
class Description {
 public:
  static Description load(const std::string& path);
  /// `path` names the text in messages, and the files that it reads are relative to it.
  static Description parse(const std::string& text, const std::string& path = "pipeline.yaml");

  /// Replaces `STAGE.PARAM`, `INPUT.KEY` or `runtime.KEY` with a value written as in the file.
  void set(const std::string& key, const std::string& value);
  /// Reads an input from another source, relative to the working directory. Its size replaces the declared one.
  void set_source(const std::string& input, const std::string& source);
  /// Replaces the format, type and shape of the input called `tensor.name`.
  void set_input(const TensorInfo& tensor);
  /// Gives an input an image format such as "rgb8", and a size.
  void set_input(const std::string& input, const std::string& format, std::int64_t width, std::int64_t height);
  /// Its frames come as `tensor`, and a `color` stage makes them `format` for all that read the input.
  void set_converted_input(const TensorInfo& tensor, const std::string& format);
  void set_calibration(const std::string& input, const Calibration& calibration);
  /// Lets the file use these ops, in place of any that were given before.
  void set_custom_stages(const CustomStages& stages);
  /// Makes an input's or a stage's tensor an output. A path replaces the one that the file gives it.
  void add_output(const std::string& name, const std::string& path = "");

  /// For comparing back ends. Makes an output of each result that may itself differ between them, and returns a copy
  /// whose stages read those results from further inputs of the same names, so that all after them is exact again.
  [[nodiscard]] Description split_at_inexact_stages();

  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::vector<InputDeclaration> inputs() const;
  [[nodiscard]] std::vector<OutputDeclaration> outputs() const;
  [[nodiscard]] Options options() const;
  /// The files that it names for reading: sources, calibrations, arrays and models.
  [[nodiscard]] std::vector<std::string> files() const;

  /// Plans the pipeline, which finds every mistake that does not depend on the machine, and describes its outputs.
  [[nodiscard]] std::vector<TensorInfo> output_tensors() const;
  /// The same, and refuses a pipeline that needs more memory than this machine has. A GPU is not asked for its own.
  [[nodiscard]] std::vector<TensorInfo> check() const;
  /// What is allowed, but may not be meant. A Pipeline logs the same.
  [[nodiscard]] std::vector<std::string> warnings() const;
  /// The plan as text: shapes, kernels, streams, events and memory.
  [[nodiscard]] std::string explain() const;
  /// The plan in Graphviz's language.
  [[nodiscard]] std::string dot() const;
  /// The CUDA source of its kernels, as they are generated for Orin.
  [[nodiscard]] std::string cuda_source() const;
  /// Fills the kernel cache for an architecture such as "sm_87", and returns the number of kernels.
  [[nodiscard]] std::size_t compile(const std::string& architecture) const;

 private:
  friend class Pipeline;
  struct [[gnu::visibility("hidden")]] Contents;
  explicit Description(std::shared_ptr<const Contents> contents);

  std::shared_ptr<const Contents> contents_;
};

}  // namespace pipeline_runtime
#pragma GCC visibility pop
