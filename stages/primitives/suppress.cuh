// Greedy suppression, a block to an image. Candidates come in sorted chunks. All warps find who would suppress whom in
// a chunk, as bits, and one warp then settles 32 candidates at a time.
#pragma once

#include "ranking.cuh"

constexpr i32 kChunk = 256;
constexpr i32 kChunkWords = kChunk / kWarpSize;
constexpr i32 kRankingWarps = kRankingThreads / kWarpSize;

// A rule is what it needs to know of one candidate.
struct NoRule {
  static constexpr bool kEver = false;
};

struct BoxRule {
  static constexpr bool kEver = true;

  f32 x1, y1, x2, y2;
  f32 kind;

  template <class Operands>
  static DEVICE BoxRule at(const Operands& in, i32 position) {
    const Vector<16> box = in.boxes.template vector<16>(block_index(), 4 * position);
    return {from_bits(box.word[0]), from_bits(box.word[1]), from_bits(box.word[2]), from_bits(box.word[3]),
            in.kIsAgnostic ? 0 : in.classes(block_index(), position)};
  }

  DEVICE f32 area() const { return (x2 - x1) * (y2 - y1); }

  template <class Operands>
  DEVICE bool suppresses(const BoxRule& other, const Operands& in) const {
    if (kind != other.kind) return false;
    const BoxRule both{greatest(x1, other.x1), greatest(y1, other.y1), least(x2, other.x2), least(y2, other.y2)};
    return both.x2 > both.x1 && both.y2 > both.y1 && both.area() / (area() + other.area() - both.area()) > in.iou();
  }
};

template <class Rule>
struct Suppression {
  Ranking ranking;
  union {
    i32 histogram[kDigits];
    u32 rivals[kChunkWords][kChunk];  ///< For each candidate, a bit for each of the chunk that would suppress it.
  };
  Rule chunk[kChunk];
  u32 alive[kChunkWords];  ///< Not suppressed by those of earlier chunks.
  i32 kept;

  /// Judges `count` sorted keys, when `before` have been kept. It returns how many have been kept then.
  template <class Operands>
  DEVICE i32 judge(const Operands& in, const u64* keys, i32 count, i32 before) {
    const i32 own = thread_index();
    if (own < count) chunk[own] = Rule::at(in, position_of(keys[own]));
    if (const u32 present = lanes_where(own < count); lane_index() == 0 && own < kChunk)
      alive[own / kWarpSize] = present;
    sync_block();
    const i32 words = (count + kWarpSize - 1) / kWarpSize;
    if (before > 0) strike_by_kept(in, words, before);
    find_rivals(in, words, count);
    if (own < kWarpSize) settle(in, keys, words, before);
    sync_block();
    return kept;
  }

 private:
  /// A warp's lanes hold 32 of those kept, and it goes through 32 candidates.
  template <class Operands>
  DEVICE void strike_by_kept(const Operands& in, i32 words, i32 before) {
    for (i32 task = warp_index(); task / words * i32(kWarpSize) < before; task += kRankingWarps) {
      const i32 word = task % words;
      const i32 slot = task / words * kWarpSize + lane_index();
      const Rule winner = Rule::at(in, in.positions.get(block_index(), slot < before ? slot : 0));
      // Other warps strike meanwhile, and what they have struck needs no second look.
      u32 left = shuffle_from(0, lane_index() == 0 ? fetch_or(&alive[word], 0U) : 0);
      u32 struck = 0;
      for (; left != 0; left &= left - 1) {
        if (lanes_where(winner.suppresses(chunk[word * kWarpSize + trailing_zeros(left)], in)) != 0)
          struck |= left & -left;
      }
      if (lane_index() == 0 && struck != 0) fetch_and(&alive[word], ~struck);
    }
    sync_block();
  }

  /// Likewise, with 32 of the chunk in the lanes.
  template <class Operands>
  DEVICE void find_rivals(const Operands& in, i32 words, i32 count) {
    for (i32 task = warp_index(); task < words * (words + 1) / 2; task += kRankingWarps) {
      i32 word = 0, earlier = task;
      for (; earlier > word; ++word) earlier -= word + 1;
      const i32 slot = earlier * kWarpSize + lane_index();
      const Rule rival = chunk[slot < count ? slot : 0];
      u32 own = 0;
      for (u32 left = alive[earlier] != 0 ? alive[word] : 0; left != 0; left &= left - 1) {
        const u32 lane = trailing_zeros(left);
        const u32 bits = lanes_where(rival.suppresses(chunk[word * kWarpSize + lane], in));
        if (lane == lane_index()) own = bits;
      }
      rivals[earlier][word * kWarpSize + lane_index()] = earlier == word ? own & lanes_before() : own;
    }
    sync_block();
  }

  template <class Operands>
  DEVICE void settle(const Operands& in, const u64* keys, i32 words, i32 total) {
    u32 winners[kChunkWords];
#pragma unroll
    for (i32 word = 0; word < kChunkWords; ++word) {
      if (word >= words) break;
      const i32 own = word * kWarpSize + lane_index();
      u32 beaten = ~alive[word] >> lane_index() & 1;
#pragma unroll
      for (i32 earlier = 0; earlier < word; ++earlier) beaten |= rivals[earlier][own] & winners[earlier];
      // Each round settles at least one more lane, and only the greedy answer stays as it is.
      u32 guess = lanes_where(beaten == 0);
      while (guess != (winners[word] = lanes_where((beaten | (rivals[word][own] & guess)) == 0))) guess = winners[word];
      const i32 slot = total + count_bits(guess & lanes_before());
      if ((guess >> lane_index() & 1) != 0 && slot < in.positions.kColumns)
        in.positions.slot(block_index(), slot) = position_of(keys[own]);
      total += count_bits(guess);
    }
    if (lane_index() == 0) kept = total;
  }
};

/// The keys of the block's row of scores, four to a thread.
template <class Scores>
struct KeysOf {
  const Scores& scores;

  template <class Visit>
  DEVICE void operator()(const Visit& visit) const {
#pragma unroll 3
    for (i32 first = 4 * thread_index(); first < Scores::kColumns; first += 4 * kRankingThreads) {
      const Vector<16> four = scores.template vector<16>(block_index(), first);
#pragma unroll
      for (i32 i = 0; i < 4; ++i)
        visit(first + i < Scores::kColumns ? rank_key(from_bits(four.word[i]), first + i) : 0);
    }
  }
};

template <class Rule, class Operands>
DEVICE void keep_greedily(const Operands& in) {
  constexpr i32 kMost = decltype(in.positions)::kColumns;
  const KeysOf<decltype(in.scores)> keys{in.scores};
  auto& shared = shared_as<Suppression<Rule>>();
  const u64* batch = shared.ranking.batch;
  i32 kept = 0;
  u64 ceiling = ~u64(0);
  for (bool is_last = false; !is_last && kept < kMost;) {
    const i32 count = shared.ranking.next_batch(keys, ceiling, shared.histogram, is_last);
    if (count > 0) ceiling = batch[count - 1];
    if constexpr (Rule::kEver) {
      for (i32 first = 0; first < count && kept < kMost; first += kChunk)
        kept = shared.judge(in, batch + first, count - first < kChunk ? count - first : kChunk, kept);
    } else {
      for (i32 i = thread_index(); i < count && kept + i < kMost; i += kRankingThreads)
        in.positions.slot(block_index(), kept + i) = position_of(batch[i]);
      kept += count;
    }
    sync_block();
  }
  if (thread_index() == 0) in.counts.slot(0, block_index()) = kept < kMost ? kept : kMost;
}
