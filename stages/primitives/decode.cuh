// A block takes 32 candidates, and a few threads share each one's classes, so that all of their loads are under way at
// once. Neighbouring lanes read neighbouring elements, whichever way the head lies.
#pragma once

#include "primitive.cuh"

struct BestClass {
  f32 score;
  f32 kind;

  /// NaN stays.
  DEVICE void take(const BestClass& other) {
    if (other.score > score || other.score != other.score || (other.score == score && other.kind < kind)) *this = other;
  }
};

DEVICE bool is_finite(f32 x) { return (bits_of(x) & 0x7F800000) != 0x7F800000; }

template <class Operands>
DEVICE void decode_candidates(const Operands& in) {
  constexpr i32 kCandidates = Operands::kCandidates, kClasses = Operands::kClasses, kParts = Operands::kParts;
  constexpr i32 kFirstClass = Operands::kFields - kClasses, kBlocksOfImage = (kCandidates + kWarpSize - 1) / kWarpSize;
  const i32 image = block_index() / kBlocksOfImage, first = block_index() % kBlocksOfImage * kWarpSize;
  const auto field = [&](i32 candidate, i32 index) {
    if (candidate >= kCandidates) return 0.0F;
    return as_f32(in.kHasFieldRows ? in.head(image * in.kFields + index, candidate)
                                   : in.head(image * kCandidates + candidate, index));
  };

  // The first warp will judge the candidates.
  const i32 own = first + thread_index();
  const bool judges = thread_index() < kWarpSize && own < kCandidates;
  f32 box[4];
#pragma unroll
  for (i32 i = 0; i < 4; ++i) box[i] = judges ? field(own, i) : 0;

  BestClass best;
  if constexpr (kClasses > 0) {
    auto& parts = shared_as<BestClass[kParts][kWarpSize]>();
    const i32 slot = in.kHasFieldRows ? lane_index() : thread_index() / kParts;
    const i32 part = in.kHasFieldRows ? thread_index() / kWarpSize : thread_index() % kParts;
    const f32 objectness = kFirstClass == 5 ? field(first + slot, 4) : 1;
    best = {from_bits(0xFF800000), kClasses};
#pragma unroll 16
    for (i32 step = 0; step < (kClasses + kParts - 1) / kParts; ++step) {
      const i32 kind = step * kParts + part < kClasses ? step * kParts + part : kClasses - 1;
      best.take({field(first + slot, kFirstClass + kind) * objectness, f32(kind)});
    }
    parts[part][slot] = best;
    sync_block();
    if (!judges) return;
    best = parts[0][thread_index()];
#pragma unroll
    for (i32 other = 1; other < kParts; ++other) best.take(parts[other][thread_index()]);
    const f32 x = box[0], y = box[1], half_width = box[2] * 0.5F, half_height = box[3] * 0.5F;
    box[0] = x - half_width, box[1] = y - half_height, box[2] = x + half_width, box[3] = y + half_height;
  } else {
    if (!judges) return;
    best = {field(own, 4), field(own, 5)};
  }

  bool counts =
      best.score > in.least() && box[2] > box[0] && box[3] > box[1] && is_finite(best.score) && is_finite(best.kind);
#pragma unroll
  for (i32 i = 0; i < 4; ++i) counts = counts && is_finite(box[i]);
  bool is_wanted = in.kWanted == 0;
  for (i32 i = 0; i < in.kWanted && counts; ++i) is_wanted = is_wanted || in.wanted(0, i) == best.kind;
  in.scores.slot(image, own) = counts && is_wanted ? best.score : from_bits(0x7FC00000);
  in.classes.slot(image, own) = best.kind;
  in.boxes.template slot<Aligned<16>>(
      image, 4 * own) = {words_of(bits_of(box[0]), bits_of(box[1]), bits_of(box[2]), bits_of(box[3]))};
}
