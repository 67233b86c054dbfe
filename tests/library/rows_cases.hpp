// Pipelines that reach each way to load and store a caller's unaligned rows.
#pragma once

#include <array>
#include <ostream>
#include <string>

namespace pipeline_runtime {

struct RowsCase {
  const char* name;
  const char* input;
  const char* stages;
  std::size_t element = 1;    ///< The bytes of the widest element, in or out.
  const char* schedule = "";  ///< A part of its description on an Orin, which the stand-in is.

  /// Only a large frame gets the schedule that a case names.
  [[nodiscard]] bool is_large() const { return *schedule != '\0'; }
  [[nodiscard]] std::string pipeline() const {
    return std::string("inputs: {a: ") + input + "}\nstages: [" + stages + "]\noutputs: [b]\nruntime: {in_flight: 1}";
  }
};

inline void PrintTo(const RowsCase& tested, std::ostream* out) { *out << tested.name; }

inline constexpr auto kRowsCases = std::to_array<RowsCase>({
    {"map", "{format: mono8, size: 531x5}", "{name: b, op: threshold, value: 99}"},
    {"narrow", "{format: mono8, size: 2x3}", "{name: b, op: flip}"},
    {"thirds", "{format: rgb8, size: 267x9}", "{name: b, op: gaussian, size: 3}"},
    {"wide", "{format: mono16, size: 64x9}", "{name: b, op: erode}", 2},
    {"planes", "{format: nv12, size: 70x10}", "{name: b, op: color, to: rgb8}"},
    {"gathered_planes", "{format: nv12, size: 70x10}", "{op: color, to: rgb8}, {name: b, op: resize, size: 23x3}"},
    {"run", "{format: rgb8, size: 61x7}", "{name: b, op: pad, left: 5, right: 2}"},
    {"gather", "{format: rgb8, size: 141x9}", "{name: b, op: warp, size: 131x4, matrix: [[1, 0.1, -2], [0, 1, -1.5]]}"},
    {"tile", "{format: mono8, size: 75x21}", "{name: b, op: box, size: 31}"},
    {"lanes_down", "{format: mono16, size: 1100x70}", "{name: b, op: box, size: 45}", 2},
    {"few_lanes", "{format: mono8, size: 19x150}", "{name: b, op: rotate, degrees: 90}"},
    {"short_transpose", "{type: f32, shape: [45, 21]}", "{name: b, op: transpose}", 4},
    {"transposed_bytes", "{format: mono8, size: 131x531}", "{name: b, op: rotate, degrees: 90}"},
    {"transposed_floats", "{type: f32, shape: [141, 45]}", "{name: b, op: transpose}", 4},
    {"transposed_halves", "{format: mono16, size: 67x267}", "{name: b, op: rotate, degrees: 270}", 2},
    {"transposed_planes", "{format: nv12, size: 70x270}", "{op: color, to: rgb8}, {name: b, op: rotate, degrees: 270}"},
    {"transposed_and_not", "{format: rgb8, size: 261x261}",
     "{name: t, op: rotate, degrees: 90}, {name: b, op: add, in: [a, t]}"},
    {"widened_map", "{format: rgb8, size: 531x5}", "{name: b, op: planar}"},
    {"busy_stencil", "{format: mono8, size: 1030x470}", "{name: b, op: median, size: 3}", 1, "8x12 pixels"},
    {"tall_blend", "{format: mono16, size: 600x310}", "{name: b, op: resize, factor: 3}", 2, "8x12 pixels"},
    {"inner_runs", "{format: rgb8, size: 403x250}", "{name: b, op: erode, size: 45}", 1, "patches of 2x"},
    {"six_bytes", "{format: rgb8, size: 403x70}", "{name: b, op: box, size: 63}"},
    {"six_rows", "{format: mono8, size: 2060x820}", "{name: b, op: pyr_down}", 1, "8x6 pixels"},
    {"tall_gather", "{format: rgb8, size: 521x99}", "{name: b, op: warp, matrix: [[1, 0.1, -2], [0.1, 1, -1.5]]}", 1,
     "2x4 pixels"},
    {"halved", "{format: mono8, size: 1030x410}", "{name: b, op: pyr_down}"},
    {"sheared", "{format: rgb8, size: 261x99}", "{name: b, op: warp, matrix: [[1, 0.1, -2], [0.1, 1, -1.5]]}"},
    {"narrow_sectors", "{format: mono8, size: 1048x3}", "{name: b, op: flip}"},
    {"sectors_of_halves", "{format: mono16, size: 268x3}", "{name: b, op: flip}", 2},
    {"iterated", "{type: f32, shape: [21, 75]}", "{name: b, op: laplacian, iterations: 6}", 4},
    {"many_words", "{format: mono8, size: 270x5}", "{name: b, op: color, to: rgba8}"},
    {"whole_patches", "{format: mono8, size: 264x9}", "{name: b, op: gaussian, size: 5}"},
    {"spare_words", "{format: rgb8, size: 257x3}", "{name: b, op: color, to: mono8}"},
    {"pairs", "{format: yuyv, size: 270x7}", "{op: color, to: mono8}, {name: b, op: pyr_down}"},
    {"sectors", "{format: rgb8, size: 133x3}", "{name: b, op: convert, type: f32}", 4},
    {"slide", "{type: f32, shape: [100, 310]}", "{name: b, op: laplacian, iterations: 6}", 4, "slide"},
    {"two_columns", "{format: mono16, size: 1030x410}", "{name: b, op: pyr_down}", 2, "2x8 pixels"},
    {"shared_planes", "{type: f32, shape: [8, 130, 301]}",
     "{name: b, op: conv2d, padding: 1, weights: [&f [&k [[1, 2, 3], [4, 5, 6], [7, 8, 9]], *k, *k, *k, *k, *k, *k, "
     "*k], *f, *f, *f, *f]}",
     4, "2x10 pixels"},
    {"single_bytes", "{format: mono8, size: 403x170}", "{name: b, op: gaussian, size: 63}", 1, "patches of 2x"},
    {"widened_tile", "{format: mono16, size: 1530x320}", "{name: b, op: erode, size: 39}", 2,
     "160 threads compute 256x32 pixels"},
    {"inner_passed_bytes", "{format: mono8, size: 1000x400}", "{name: b, op: box, size: 21}", 1, "4x32 and then 16x4"},
    {"passed_part_of_word", "{format: mono8, size: 903x200}", "{name: b, op: box, size: 21}", 1, "patches of 4x16"},
    {"passed_in_four_warps", "{format: mono8, size: 464x300}", "{name: b, op: box, size: 21, border: zero}", 1,
     "464x16"},
    {"passed_halves", "{format: mono16, size: 961x200}", "{name: b, op: box, size: 63}", 2, "2x32 and then 16x2"},
    {"passed_luma", "{format: yuyv, size: 502x200}", "{op: color, to: mono8}, {name: b, op: box, size: 63}", 1,
     "patches of 2x32"},
    {"long_runs", "{format: rgb8, size: 800x200}", "{name: b, op: box, size: 63}", 1, "192x32"},
    {"long_patch", "{format: mono16, size: 1100x500}",
     "{name: b, op: convolve, kernel: [&r [1, 2, 3, 4, 5], *r, [1, 2, 3, 4, 9], *r, [1, 2, 7, 4, 5]]}", 2,
     "8x8 pixels, and streams"},
    {"inner_tiles_of_thirds", "{format: rgb8, size: 403x170}", "{name: b, op: box, size: 21, border: zero}", 1,
     "patches of 2x16"},
    {"unpacked_layer", "{format: mono8, size: 700x1100}", "{name: b, op: erode, shape: ellipse, size: 31}", 1,
     "that stream"},
    {"layered_bytes", "{format: mono8, size: 1400x900}", "{name: b, op: erode, shape: ellipse, size: 45}", 1,
     "that stream"},
    {"layered_floats", "{type: f32, shape: [70, 251]}", "{name: b, op: dilate, shape: ellipse, size: 63}", 4,
     "that stream"},
    {"layered_zeros", "{format: mono16, size: 950x760}", "{name: b, op: box, size: 13, border: zero}", 2,
     "that stream"},
});

}  // namespace pipeline_runtime
