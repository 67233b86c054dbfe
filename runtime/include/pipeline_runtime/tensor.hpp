#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct CUstream_st;

#pragma GCC visibility push(default)
namespace pipeline_runtime {

/// Element types. `i64` only holds exact sums inside a pipeline: it is never an input's or an output's type.
enum class Type : std::uint8_t { u8, i8, u16, i16, u32, i32, f16, f32, i64 };

/// In NumPy's order.
using Shape = std::vector<std::int64_t>;

/// Row by row.
using Matrix3 = std::array<double, 9>;

/// What has been done about a camera's lens.
enum class LensState : std::uint8_t { raw, undistorted, rectified };

/// Where the cells of a map lie, in metres.
struct MapGrid {
  std::array<double, 2> origin{};  ///< The x and y of the first cell's corner; NaN if a tensor gives them.
  double resolution = 0;           ///< A cell's side.
};

struct TensorInfo {
  std::string name;
  Type type = Type::u8;
  Shape shape;
  std::string format{};  ///< Empty for plain numbers.
  bool planar = false;   ///< The channels come before the rows.
  bool stacked = false;  ///< The first axis counts images, and the lists below have an entry for each.
  bool exact = true;     ///< Every back end gives the same bytes.
  /// From a pixel here to the pixel of the input, or of the undistorted image, that it shows. Empty where unknown.
  std::vector<Matrix3> transforms{};
  std::vector<Matrix3> camera_matrices{};  ///< Empty where unknown.
  LensState lens = LensState::raw;         ///< Of the first image.
  /// The pipeline's input that it comes from, by way of each stage's first input. Empty for a stack of several.
  std::string source{};
  /// Of a list, which is f32 [capacity, columns] with a length that changes from frame to frame. Its view has a row
  /// for each entry, and may have none.
  std::vector<std::string> columns{};
  std::vector<std::string> labels{};  ///< Of the numbers in a list's column `class`.
  std::optional<MapGrid> map{};       ///< Of what comes from a `height_map`.

  [[nodiscard]] bool is_list() const { return !columns.empty(); }
};

/// A `cudaStream_t`, or a `CUstream`, of the first device's primary context.
using Stream = CUstream_st*;

enum class Memory : std::uint8_t {
  pageable,  ///< Ordinary memory. It is copied before `submit` returns.
  pinned,    ///< Page-locked memory, read in place: leave it unchanged while a frame that uses it is in flight.
  device,    ///< The GPU's memory, likewise. For `submit`, the work that fills it must have ended.
};

/// A tensor's samples in memory that someone else owns. The pointers and pitches need no alignment.
/// A row is the last axis; or the last two, if there are at least three and the last has at most four channels.
struct View {
  void* data = nullptr;
  std::size_t rows = 0;
  std::size_t row_bytes = 0;
  std::size_t pitch = 0;  ///< Bytes from the start of one row to the start of the next.
  Memory memory = Memory::pageable;
  std::string_view format{};  ///< If it is given, an input of another format refuses the frame.
  bool big_endian = false;
  /// The last third of an NV12 or NV21 image's rows, where they do not follow the others.
  void* chroma = nullptr;
  std::size_t chroma_pitch = 0;

  /// An input image in a format such as "rgb8", which outlives the view. A `pitch` of 0 means rows with no padding.
  static View image(const void* data, std::string_view format, std::size_t width, std::size_t height,
                    std::size_t pitch = 0) noexcept;
  /// A tensor with no padding.
  static View dense(const void* data, const TensorInfo& tensor, Memory memory = Memory::pageable) noexcept;
};

}  // namespace pipeline_runtime
#pragma GCC visibility pop
