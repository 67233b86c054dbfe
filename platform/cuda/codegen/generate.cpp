#include "platform/cuda/codegen/generate.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "platform/cuda/codegen/select.hpp"
#include "platform/cuda/codegen/windows.hpp"
#include "runtime/plan/pattern.hpp"

namespace pipeline_runtime::cuda {
namespace {

/// The flushes of all blocks queue up at the same addresses, so a block should move far more than it flushes.
constexpr std::int64_t kBytesMovedForEachFlushedByte = 64;
constexpr std::int64_t kLeastFlushedBytes = 1024;
/// Many short blocks balance the SMs best. But each ends with an atomic for the timer, so a very large domain gets
/// several pieces for each.
constexpr std::int64_t kMaxWaves = 16;
constexpr std::size_t kLongestName = 60;
/// The live words that NVRTC mostly fits into the registers of each of kThreadsPerSm. It finds a thriftier order.
constexpr std::array kMostLiveWords = {100, 170, 320};

constexpr std::string_view kKernel = R"(// {description}
// It runs about {instructions:.1f} instructions for each of its {pixels} pixels, halos included.
#include "{skeleton}.cuh"

using KernelArguments = Arguments<{views}, {parameters}>;
{definitions}
struct Body {{
  static constexpr u32 kThreads = {threads}, kSharedBytes = {shared_bytes}, kFirstClearedByte = {first_cleared};
{members}
{flushes}}};

KERNEL({name}, Body::kThreads, KernelArguments) {{ run<{dealer}<Body>>(arguments); }}
)";

constexpr std::string_view kFunction =
    "  static DEVICE void {}(const View* view, const u32* parameter, const Place& at, u8* shared) {{\n{}  }}\n";

Signature signature_of(const Formula& formula, const KernelMemory& memory) {
  Signature signature{{}, parameters_of(formula)};
  for (const auto& tensors : {formula.reads(), formula.writes()}) {
    for (const TensorId tensor : tensors) {
      signature.views.push_back({tensor});
      if (memory[tensor].second_plane_row) signature.views.push_back({tensor, true});
    }
  }
  return signature;
}

std::string kernel_name(const Kernel& kernel, const Program& program) {
  std::string name = "pipeline";
  for (const std::size_t stage : kernel.stages) name += "_" + program.stages[stage].op;
  return name.substr(0, kLongestName);
}

int registers_for(int live_words) {
  return kRegistersPerSm / kThreadsPerSm[std::ranges::lower_bound(kMostLiveWords, live_words) - kMostLiveWords.begin()];
}

std::optional<PassedWords> passed_words_of(const Tile::Phase& phase, const Domain& domain) {
  if (!phase.passes_words) return std::nullopt;
  const std::int64_t patches = ceil_div(domain[0], phase.columns);
  return PassedWords{pipeline_runtime::coordinate(0, {0, patches - 1}) * kWordBytes,
                     coordinate(PlaceAxis::loaded_x, {0, patches}) * kWordBytes};
}

/// What differs between the schedules.
struct Parts {
  std::string_view skeleton;
  std::string_view dealer;
  std::string members;
  std::string definitions;
  Grid grid;
  double instructions = 0;  ///< Of all threads.
};

class Generator {
 public:
  Generator(Formula& formula, const Schedule& schedule, const Program& program, FrameRows frame_rows)
      : context{KernelMemory(program, std::get_if<Tile>(&schedule.shape), frame_rows)},
        signature(context.signature = signature_of(formula, context.memory)),
        formula_(formula),
        program_(program),
        warps_(schedule.threads / kWarpSize) {
    context.waits_for_memory = schedule.waits_for_memory;
    context.has_halo = formula.halo().x + formula.halo().y > 0;
    context.staging = place_staging(formula, schedule, context.memory);
    copies = place_accumulators(formula, schedule, program, context.staging.end);
  }

  Parts operator()(const Patch& patch) {
    Parts parts{"patch", "Patches", constants_of(patch)};
    // On any rows, a loop has an address for nearly each load.
    context.is_terse = context.memory.frame_rows() == FrameRows::aligned ? patch.is_streamed : has_loops(formula_);
    const std::int64_t warps = patch.warps(formula_.domain);
    parts.grid.most = ceil_div(warps, warps_);
    std::vector<Formula> cases = split_into_cases(formula_);
    const std::optional<int> axis = case_axis_of(formula_);
    std::string body;
    if (axis && are_alike(cases, program_)) {
      body = share_one_body(cases, "xyzw"[*axis]);
      cases.resize(1);
    }
    for (std::size_t index = 0; index < cases.size(); ++index) {
      const Code code = select_patch(unroll_patch(Subject(cases[index], program_), patch),
                                     patch.is_streamed ? Loading::streamed : Loading::rows_ahead, context, copies);
      const std::int64_t threads_of_case = warps * kWarpSize / std::ssize(cases);
      parts.instructions += count_instructions(code) * static_cast<double>(threads_of_case);
      body += cases.size() == 1
                  ? text_of(code)
                  : fmt::format("    if (at.{} == {}) {{\n{}    }}\n", "xyzw"[axis.value()], index, text_of(code, 6));
    }
    parts.members += fmt::format(fmt::runtime(kFunction), "compute", body);
    return parts;
  }

  Parts operator()(const Slide& slide) {
    const Code code = select_walk(unroll_slide(Subject(formula_, program_), slide), slide, context, copies);
    return {"slide",
            "Strips",
            constants_of(slide.patch) + fmt::format(fmt::runtime(kFunction), "compute", text_of(code)),
            {},
            {.most = ceil_div(slide.most_warps(formula_.domain), warps_), .waves = Grid::Waves::one},
            count_instructions(code) * static_cast<double>(slide.patch.warps(formula_.domain) * kWarpSize)};
  }

  Parts operator()(const Tile& tile) {
    const Domain& domain = formula_.domain;
    const Domain tiles = tile.tiles(domain);
    Parts parts{"tile", "Tiles"};
    context.is_terse = true;
    parts.grid.most = element_count({tiles.begin(), tiles.end()});
    if (copies.copies.empty()) parts.grid.waves = Grid::Waves::all;
    const Subject subject(formula_, program_);
    std::string body;
    for (std::size_t index = 0; index < tile.phases.size(); ++index) {
      const Tile::Phase& phase = tile.phases[index];
      context.passed_words = passed_words_of(phase, domain);
      const Code code =
          select_patch(unroll_phase(subject, tile, index, context.memory), Loading::streamed, context, copies);
      const bool is_last = index + 1 == tile.phases.size();
      const int lanes = is_last ? context.staging.lanes : 1;
      const std::int64_t threads = phase.warps(lanes) * kWarpSize * parts.grid.most;
      parts.instructions += count_instructions(code) * static_cast<double>(threads);
      parts.definitions += fmt::format(
          "\nstruct Phase{} {{\n  static constexpr i32 kColumns = {}, kLeft = {}, kAcross = {}, kDown = {}, "
          "kInterleave = {}, kLanesInRun = {}, kHaloLanes = {};\n"
          "  static constexpr bool kIsLast = {}, kPassesWords = {};\n\n{}}};\n",
          index, phase.columns, phase.area.left, phase.across(), phase.down(), phase.interleave, lanes,
          phase.halo_lanes, is_last, phase.passes_words,
          fmt::format(fmt::runtime(kFunction), "compute", text_of(code)));
      body +=
          fmt::format("    run_phase<Body, Phase{}>(view, parameter, at, shared);\n", index) + borders_of(tile, index);
    }
    parts.members = fmt::format(
        "  static constexpr i32 kImageWidth = {}, kImageHeight = {}, kDepth = {}, kWidth = {}, kHeight = {};\n"
        "  static constexpr u32 kTilesX = {}, kTilesY = {}, kTiles = {};\n\n{}",
        domain[0], domain[1], domain[2], tile.width, tile.height, tiles[0], tiles[1], parts.grid.most,
        fmt::format(fmt::runtime(kFunction), "compute", body));
    return parts;
  }

  std::string text_of(const Code& code, std::size_t indent = 4) {
    check(code);
    live_words = std::max(live_words, count_live_words(code));
    return print(code, indent);
  }

  KernelContext context;
  Signature signature;
  AccumulatorCopies copies;
  int live_words = 0;

 private:
  [[nodiscard]] std::string constants_of(const Patch& patch) const {
    const Domain patches = patch.patches(formula_.domain);
    return fmt::format(
        "  static constexpr i32 kPatchesX = {}, kPatchesY = {}, kDepth = {}, kPlanes = {};\n"
        "  static constexpr i32 kLanesX = {}, kHaloLanes = {};\n"
        "  static constexpr bool kSharesPlanes = {}, kIsBanded = {};\n\n",
        patches[0], patches[1], patches[2], patches[2] * patches[3], patch.lanes_x, patch.halo_lanes,
        patch.shares_planes, copies.is_banded());
  }

  /// Lists each case's tensors and parameters in turn, and gives the statements that pick a case's.
  std::string share_one_body(const std::vector<Formula>& cases, char axis) {
    context.signature = signature_of(cases[0], context.memory);
    signature = {};
    for (const Formula& one : cases) {
      const Signature own = signature_of(one, context.memory);
      std::ranges::copy(own.views, std::back_inserter(signature.views));
      std::ranges::copy(own.parameters, std::back_inserter(signature.parameters));
    }
    return fmt::format("    view += at.{0} * {1};\n    parameter += at.{0} * {2};\n", axis,
                       context.signature.views.size(), context.signature.parameters.size());
  }

  /// The statements that continue a phase's layers beyond the image.
  static std::string borders_of(const Tile& tile, std::size_t phase) {
    const Tile::Area& area = tile.phases[phase].area;
    std::string fills;
    for (const Tile::Layer& layer : tile.layers) {
      if (layer.phase != phase || layer.is_read_in_place()) continue;
      fills += fmt::format("      fill_border<Body, {}, Border::{}, {}, {}, {}, {}>(at, kArea, shared + {});\n",
                           size_of(layer.type), name_of(layer.border), layer.reach.x, layer.reach.y, layer.pitch,
                           layer.skewed_rows, layer.offset + (area.left - layer.first_column) * size_of(layer.type));
    }
    if (fills.empty()) return {};
    return fmt::format(
        "    if (constexpr Area kArea{{{}, {}, {}, {}}}; crosses_edge<Body>(at, kArea)) {{\n{}      sync_block();\n    "
        "}}\n",
        area.left, area.top, area.right, area.bottom, fills);
  }

  const Formula& formula_;
  const Program& program_;
  std::int64_t warps_;  ///< In a block.
};

std::string tables_of(const KernelContext& context) {
  std::string text;
  for (std::size_t index = 0; index < context.weights.size(); ++index) {
    text += fmt::format("\nTABLE f32 kWeights{}[] = {{{:a}f}};\n", index,
                        fmt::join(WeightTable(*context.weights[index]).weights, "f, "));
  }
  return text;
}

}  // namespace

std::int64_t Grid::blocks(std::int64_t wave) const {
  if (waves == Waves::one) return std::min(most, wave);
  if (waves == Waves::all) return most;
  // The fewest blocks that need no more rounds, so that all of them work to the end.
  return ceil_div(most, ceil_div(most, std::clamp(affordable, wave, kMaxWaves * wave)));
}

GeneratedKernel generate(const Kernel& kernel, const Schedule& schedule, const Program& program, FrameRows frame_rows) {
  Formula formula = *kernel.formula();
  Generator generator(formula, schedule, program, frame_rows);
  Parts parts = std::visit(generator, schedule.shape);
  const AccumulatorCopies& copies = generator.copies;
  if (copies.end > copies.start) {
    parts.grid.affordable = program.bytes_moved(kernel) / kBytesMovedForEachFlushedByte /
                            std::max(copies.end - copies.start, kLeastFlushedBytes);
  }

  using fmt::arg;
  const Signature& signature = generator.signature;
  const std::string name = kernel_name(kernel, program) + (frame_rows == FrameRows::any ? "_on_any_rows" : "");
  const std::string flushes = generator.text_of(select_flushes(generator.context, copies));
  std::string source = fmt::format(
      fmt::runtime(kKernel), arg("description", describe(schedule)),
      arg("instructions", parts.instructions / position_count(formula.domain)),
      arg("pixels", element_count({formula.domain.begin(), formula.domain.end()})), arg("skeleton", parts.skeleton),
      arg("views", signature.views.size()), arg("parameters", std::max<std::size_t>(signature.parameters.size(), 1)),
      arg("definitions", tables_of(generator.context) + parts.definitions), arg("threads", schedule.threads),
      arg("shared_bytes", copies.end), arg("first_cleared", copies.start), arg("members", parts.members),
      arg("flushes", fmt::format(fmt::runtime(kFunction), "flush_copies", flushes)), arg("name", name),
      arg("dealer", parts.dealer));
  const int registers = std::max(schedule.registers, is_long(source) ? registers_for(generator.live_words) : 0);
  return {name, std::move(source), signature, schedule.threads, copies.end, registers, parts.grid};
}

}  // namespace pipeline_runtime::cuda
