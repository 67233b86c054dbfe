// Greedy suppression, a block to an image. Candidates come in sorted chunks. All warps find who would suppress whom in
// a chunk, as bits, and one warp then settles 32 candidates at a time.
#pragma once

#include "ranking.cuh"

constexpr i32 kChunk = 256;
constexpr i32 kChunkWords = kChunk / kWarpSize;
/// So many candidates meet a chunk at once, with a thread for each of its words.
constexpr i32 kChallengers = kRankingThreads / kChunkWords;
constexpr i32 kGroups = kRankingThreads / kChunkWords;

// A rule is what it needs to know of one candidate. Two of different groups never conflict.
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

  DEVICE u32 group() const { return u32(to_i32(kind)) % kGroups; }
  DEVICE f32 area() const { return (x2 - x1) * (y2 - y1); }

  /// As in suppress.cpp.
  template <class Operands>
  DEVICE bool conflicts_with(const BoxRule& other, const Operands& in) const {
    const f32 width = least(x2, other.x2) - greatest(x1, other.x1);
    const f32 shared = greatest(width, 0.0F) * (least(y2, other.y2) - greatest(y1, other.y1));
    return (kind == other.kind) & (shared > in.iou() * 0x1.000002p0F * (area() + other.area() - shared));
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
  u32 members[kChunkWords][kGroups];  ///< A bit for each of the chunk that is in the group.
  u32 struck[kChunkWords];            ///< Those that are suppressed by earlier chunks, or lie past this one's end.
  i32 kept;

  /// Judges `count` sorted keys, when `before` have been kept. It returns how many have been kept then.
  template <class Operands>
  DEVICE i32 judge(const Operands& in, const u64* keys, i32 count, i32 before) {
    const i32 own = thread_index();
    const Rule candidate = Rule::at(in, position_of(keys[own < count ? own : 0]));
    members[own / kGroups][own % kGroups] = 0;
    if (const u32 absent = lanes_where(own >= count); lane_index() == 0 && own < kChunk)
      struck[own / kWarpSize] = absent;
    sync_block();
    if (own < count) {
      chunk[own] = candidate;
      fetch_or(&members[own / kWarpSize][candidate.group()], 1U << lane_index());
    }
    sync_block();
    for (i32 first = 0; first < before; first += kChallengers) strike(in, first, before);
    find_rivals(in, count);
    if (own < kWarpSize) settle(in, keys, (count + kWarpSize - 1) / kWarpSize, before);
    sync_block();
    return kept;
  }

 private:
  /// Which of these, in a word of the chunk.
  template <class Operands>
  DEVICE u32 conflicts(const Operands& in, const Rule& one, i32 word, u32 among) const {
    u32 found = 0;
    for (u32 left = among & members[word][one.group()]; left != 0;) {
      const i32 bit = 31 - leading_zeros(left);
      left ^= 1U << bit;
      if (one.conflicts_with(chunk[word * kWarpSize + bit], in)) found |= 1U << bit;
    }
    return found;
  }

  /// By the kept ones from `first` on.
  template <class Operands>
  DEVICE void strike(const Operands& in, i32 first, i32 before) {
    const i32 slot = first + thread_index() % kChallengers, word = thread_index() / kChallengers;
    u32 found = 0;
    if (slot < before) found = conflicts(in, Rule::at(in, in.positions.get(block_index(), slot)), word, ~struck[word]);
    found = reduce_in_warp(found, [](u32 a, u32 b) { return a | b; });
    sync_block();
    if (lane_index() == 0) fetch_or(&struck[word], found);
    sync_block();
  }

  template <class Operands>
  DEVICE void find_rivals(const Operands& in, i32 count) {
    // A warp has every fourth of the words up to its own, which evens the work out over the schedulers.
    const i32 own_word = thread_index() / kChallengers, own = own_word * kWarpSize + lane_index();
    if (own < count && (struck[own_word] >> lane_index() & 1) == 0) {
      const Rule candidate = chunk[own];
      for (i32 word = (thread_index() / kWarpSize + own_word) % 4; word <= own_word; word += 4)
        rivals[word][own] = conflicts(in, candidate, word, ~struck[word] & (word == own_word ? lanes_before() : ~0U));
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
      u32 beaten = struck[word] >> lane_index() & 1;
#pragma unroll
      for (i32 earlier = 0; earlier < word; ++earlier) beaten |= rivals[earlier][own] & winners[earlier];
      // Each round settles at least one more lane, and only the greedy answer stays as it is.
      const u32 neighbours = rivals[word][own];
      u32 guess = lanes_where(beaten == 0);
      while (guess != (winners[word] = lanes_where((beaten | (neighbours & guess)) == 0))) guess = winners[word];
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
