#include "platform/cuda/codegen/staging.hpp"

#include <fmt/core.h>

#include "runtime/plan/schedule/stores.hpp"

namespace pipeline_runtime::cuda {

bool is_staged(const Rows& rows, std::int64_t bytes) {
  return !rows.shared_offset && (rows.bare_row_bytes || pipeline_runtime::is_staged(bytes));
}

std::string Staging::place_of_run(const Rows& rows, std::int64_t bytes) const {
  const std::string place = fmt::format("{} + at.run.index * {}", start, bytes_of_run);
  // Lanes that lie two vectors apart leave half the banks to the next run. It may start a vector early, since a
  // stencil does not read narrow elements in whole sectors.
  const bool starts_early =
      is_interleaved && rows.bare_row_bytes && size_of(rows.type) < kWordBytes && bytes % (2 * kRowAlignment) == 0;
  return starts_early ? fmt::format("{} - at.run.index % 2 * {}", place, kRowAlignment) : place;
}

Staging place_staging(const Formula& formula, const Schedule& schedule, const KernelMemory& memory) {
  Staging staging;
  int columns = 0;
  int lanes = 0;
  if (const auto* tile = std::get_if<Tile>(&schedule.shape)) {
    staging.start = tile->shared_bytes;
    columns = tile->phases.back().columns;
    lanes = tile->phases.back().lanes_in_run();
    staging.is_interleaved = tile->phases.back().interleave > 1;
  } else {
    const auto* slide = std::get_if<Slide>(&schedule.shape);
    const Patch& patch = slide != nullptr ? slide->patch : std::get<Patch>(schedule.shape);
    columns = patch.columns;
    lanes = patch.lanes_x;
  }
  for (const Store& store : formula.stores) {
    const Rows rows = memory[store.tensor];
    const std::int64_t bytes = columns * rows.channels * size_of(rows.type);
    if (!is_staged(rows, bytes)) continue;
    staging.lanes = lanes;
    staging.bytes_of_run = std::max(staging.bytes_of_run, staging_of_run(bytes, lanes));
  }
  staging.end = staging.start + schedule.threads / staging.lanes * staging.bytes_of_run;
  return staging;
}

}  // namespace pipeline_runtime::cuda
