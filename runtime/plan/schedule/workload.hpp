// What a thread has to do for a patch, estimated from the formula alone. Planning tries thousands of patches, and the
// generator takes milliseconds for one.
#pragma once

#include <functional>
#include <unordered_map>

#include "runtime/plan/schedule/frame_rows.hpp"
#include "runtime/plan/schedule/pairing.hpp"
#include "runtime/program/program.hpp"

namespace pipeline_runtime {

struct Work {
  double instructions = 0;
  double integer = 0;  ///< Those that only half of an SM's lanes can run.
  double words = 0;    ///< Loaded, stored or shuffled. An SM moves 32 in a cycle.

  Work& operator+=(const Work& other);
  Work operator*(double times) const { return {instructions * times, integer * times, words * times}; }
  /// The busiest unit sets the pace, and the others overlap with it only so well.
  [[nodiscard]] double cycles() const;
};

/// Tells the values that are at hand, so that what they are made of does not count.
using IsGiven = std::function<bool(const Value&)>;

/// How far beyond a patch each value is needed, where these roots are needed in the patch.
std::unordered_map<Value, Reach> needs_of(const std::vector<Value>& roots, const IsGiven& is_given = nullptr);

/// Whether a value is so little more than loads that its rows beyond the image are best computed where the border maps
/// them. Every other value's rows are picked from those that are at hand.
bool maps_its_rows(const Value& source, const Program& program);

/// A formula, with what every schedule wants to know of it.
struct Subject {
  Subject(const Formula& its_formula, const Program& its_program, FrameRows its_frame_rows = FrameRows::aligned);

  const Formula& formula;
  const Program& program;
  FrameRows frame_rows;
  Pairing pairing;
  Reach halo;
  std::unordered_map<Value, Reach> sources;  ///< Of taps and windows.
  std::int64_t bytes_read = 0;
  std::int64_t bytes_written = 0;

  [[nodiscard]] bool is_bare(TensorId tensor) const {
    return pipeline_runtime::is_bare(program.tensors[tensor], frame_rows);
  }
  /// The registers that a pixel of it takes.
  [[nodiscard]] double words_of(const Value& value) const {
    return pairing.fits(value) ? 0.5 : value->is_wide() ? 2 : 1;
  }
};

class Workload {
 public:
  /// Where a thread finds the neighbours of its patch.
  enum class Neighbours : std::uint8_t { recomputed, kept, in_shared_memory };

  /// A layer of bytes may be unpacked to `narrowest_layer` bytes for each.
  Workload(const Subject& subject, const std::vector<Value>& roots, Neighbours neighbours,
           const IsGiven& is_layer = nullptr, std::int64_t narrowest_layer = 1);

  [[nodiscard]] Work of_patch(int columns, int rows) const;
  /// The instructions that it takes to write that out. A loop counts once.
  [[nodiscard]] double code_of_patch(int columns, int rows) const;
  /// The registers for the windows' totals, if rows and columns are streamed through them.
  [[nodiscard]] double totals_of_patch(int columns, int rows) const;
  /// Whether a row of a patch is one word of narrow elements in a caller's row, which lies in two aligned words.
  [[nodiscard]] bool loads_one_word(int columns) const;
  /// Whether it expects values in a range.
  [[nodiscard]] bool has_two_versions() const { return has_two_versions_; }
  /// How often the tensors' pixels are loaded.
  [[nodiscard]] double passes_of_patch(int rows) const { return 1 + 2.0 * loaded_halo_ / rows; }

 private:
  struct Entry {
    Value value;
    Reach need;
    Work each;                        ///< For each pixel, besides a window's own arithmetic.
    double trips = 1;                 ///< Of the loops around it.
    std::int64_t loaded_bytes = 0;    ///< Of a pixel, if it is its first channel's load.
    std::int64_t unaligned_size = 0;  ///< Of its elements, if their rows may lie anywhere.
    Reach shuffled;                   ///< How far around its own pixels it fetches from other lanes.
    double shuffled_words = 0;        ///< For each of those pixels.
    bool is_window = false;
    bool is_paired = false;
    bool reads_pairs = false;
  };

  void add_totals(const Subject& subject, const IsGiven& is_layer);
  [[nodiscard]] Work total(int columns, int rows, bool counts_trips) const;

  Neighbours neighbours_;
  std::vector<Entry> entries_;
  double totals_ = 0;  ///< For each pixel.
  int loaded_halo_ = 0;
  bool has_two_versions_ = false;
};

/// A window of more taps than this, in several rows and columns, is a loop over its rows where they are in memory.
bool loops_over_rows(const Stencil& stencil);

/// The most bytes that a thread stores at once.
std::int64_t widest_store(const Subject& subject, int columns);

/// How many of the L2 cache's requests a warp's stores take, over the fewest that could hold them. A thread's wide
/// stores lie far from its neighbours', so each touches more lines.
double store_passes(const Subject& subject, int columns);

/// The work of storing and scattering a row of a patch.
Work work_of_results(const Subject& subject, int columns);

}  // namespace pipeline_runtime
