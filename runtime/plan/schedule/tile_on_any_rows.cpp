// The estimate cannot tell close candidates apart, so a tile for a caller's rows stays near the aligned one. It changes
// only what those rows make slow.
#include <algorithm>

#include "runtime/plan/schedule/tile.hpp"

namespace pipeline_runtime {
namespace {

/// A thread finds the ends of its run once for each patch, so the last phase's patch grows up to these.
constexpr int kMostStoredRows = 4;
constexpr std::int64_t kMostStoredBytes = 64;
constexpr int kWidestTile = 512;

bool is_like(const PhaseOptions::Option& option, const Tile::Phase& shape) {
  return option.shape.columns == shape.columns && option.shape.rows == shape.rows;
}

const Tile& tile_of(const Schedule& schedule) { return std::get<Tile>(schedule.shape); }

void keep_faster(std::optional<Schedule>& best, std::optional<Schedule> other) {
  if (other && (!best || other->microseconds < best->microseconds)) best = std::move(other);
}

class Reshaper {
 public:
  Reshaper(const Schedule& aligned, const Subject& subject, const Target& target)
      : aligned_(tile_of(aligned)),
        threads_(aligned.threads),
        subject_(subject),
        target_(target),
        phases_(options_of_phases(subject, aligned_.layers, aligned_.phases.size())) {}

  /// Each warp then has a patch less, and a second round would wait for memory again. So the tile's width and its
  /// block are fitted to one round.
  [[nodiscard]] std::optional<Schedule> passing_words() const {
    const auto can_pass = [&](const auto& option) {
      return option.can_pass_words && is_like(option, aligned_.phases[0]);
    };
    if (std::ranges::none_of(phases_[0].options, can_pass)) return std::nullopt;
    Tile tile = aligned_;
    tile.phases.front().passes_words = true;
    tile.phases.back().has_long_runs = true;
    std::optional<Schedule> best;
    for (tile.width = static_cast<int>(round_up(aligned_.width * 3 / 4, kMaxPixelGroup));
         tile.width <= std::min(aligned_.width * 3 / 2, kWidestTile); tile.width += kMaxPixelGroup) {
      for (const int threads : {threads_, threads_ + kWarpSize}) {
        const std::optional<Schedule> other = with_its_patches(tile, threads);
        if (other && tile_of(*other).phases[0].warps(1) * kWarpSize <= threads) keep_faster(best, other);
      }
    }
    return best;
  }

  /// With the patches that load fastest, and wider if its warps would store short runs.
  [[nodiscard]] std::optional<Schedule> loading_all_words() const {
    std::vector<PhaseOptions> phases = phases_;
    // Only a phase that loads its rows several times is slow enough at it to gain from another patch.
    for (std::size_t index = 0; index < phases.size(); ++index) {
      std::erase_if(phases[index].options, [&](const PhaseOptions::Option& option) {
        return option.passes == 1 && !is_like(option, aligned_.phases[index]);
      });
    }
    Tile tile = aligned_;
    std::optional<Schedule> best = schedule_tile(tile, threads_, phases, subject_, target_);
    if (!has_short_unaligned_runs(tile, subject_)) return best;
    for (const std::pair<int, int>& size : sizes_of_tiles(subject_.formula.domain)) {
      std::tie(tile.width, tile.height) = size;
      if (tile.width > aligned_.width) keep_faster(best, schedule_tile(tile, threads_, phases, subject_, target_));
    }
    if (!best) return best;
    // One more warp saves the widened first phase a round in which the others would wait.
    const Tile& widened = tile_of(*best);
    if (widened.phases[0].warps(1) * kWarpSize != threads_ + kWarpSize) return best;
    return schedule_tile(widened, threads_ + kWarpSize, phases, subject_, target_).value_or(*best);
  }

  /// Gives the last phase the patch and the runs that store fastest.
  [[nodiscard]] Schedule storing_faster(Schedule schedule) const {
    Tile::Phase last = tile_of(schedule).phases.back();
    if (code_of(schedule) > kMaxCodeOfShortTile && last.columns == kMaxPixelGroup) {
      last.columns /= 2;
      schedule = with_last_phase(schedule, last).value_or(schedule);
    }
    last = tile_of(schedule).phases.back();
    if (phases_.back().has_only_runs && has_short_unaligned_runs(tile_of(schedule), subject_)) {
      last.has_long_runs = true;
      schedule = with_last_phase(schedule, last).value_or(schedule);
    }
    last = tile_of(schedule).phases.back();
    const std::int64_t most_rows = stores_ends() ? kMostStoredBytes / widest_store(subject_, last.columns) : 0;
    for (last.rows *= 2; last.rows <= std::min<std::int64_t>(most_rows, kMostStoredRows); last.rows *= 2) {
      std::optional<Schedule> taller = with_last_phase(schedule, last);
      if (!taller || code_of(*taller) > kMaxCodeOfShortTile || !ends_in_whole_rounds(*taller)) break;
      schedule = std::move(*taller);
    }
    return schedule;
  }

 private:
  [[nodiscard]] std::vector<PhaseOptions> patches_of(const Tile& tile) const {
    std::vector<PhaseOptions> phases = phases_;
    for (std::size_t index = 0; index < phases.size(); ++index) {
      const Tile::Phase& shape = tile.phases[index];
      std::erase_if(phases[index].options, [&](const PhaseOptions::Option& option) { return !is_like(option, shape); });
      for (PhaseOptions::Option& option : phases[index].options) {
        option.shape.passes_words = shape.passes_words;
        option.shape.has_long_runs = shape.has_long_runs;
      }
    }
    return phases;
  }

  [[nodiscard]] std::optional<Schedule> with_its_patches(const Tile& tile, int threads) const {
    return schedule_tile(tile, threads, patches_of(tile), subject_, target_);
  }

  [[nodiscard]] std::optional<Schedule> with_last_phase(const Schedule& schedule, const Tile::Phase& last) const {
    Tile tile = tile_of(schedule);
    tile.phases.back() = last;
    return with_its_patches(tile, schedule.threads);
  }

  [[nodiscard]] double code_of(const Schedule& schedule) const {
    double code = 0;
    for (const PhaseOptions& phase : patches_of(tile_of(schedule))) code += phase.options.at(0).code;
    return code;
  }

  [[nodiscard]] bool stores_ends() const {
    return std::ranges::any_of(subject_.formula.stores, [&](const Store& store) {
      return subject_.is_bare(store.tensor) && size_of(subject_.program.tensors[store.tensor].spec.type) < kWordBytes;
    });
  }

  /// Of the aligned block. A warp that was added to it is there for the first phase.
  [[nodiscard]] bool ends_in_whole_rounds(const Schedule& schedule) const {
    const Tile::Phase& last = tile_of(schedule).phases.back();
    return last.warps(last.lanes_in_run()) * kWarpSize % threads_ == 0;
  }

  const Tile& aligned_;
  int threads_;
  const Subject& subject_;
  const Target& target_;
  std::vector<PhaseOptions> phases_;
};

}  // namespace

std::optional<Schedule> tile_for_any_rows(const Schedule& aligned, const Subject& subject, const Target& target) {
  const Reshaper reshaper(aligned, subject, target);
  std::optional<Schedule> schedule = reshaper.passing_words();
  if (!schedule) schedule = reshaper.loading_all_words();
  return schedule ? std::optional(reshaper.storing_faster(std::move(*schedule))) : std::nullopt;
}

}  // namespace pipeline_runtime
