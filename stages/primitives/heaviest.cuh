// The heaviest components, in order. There may be millions, so only a shortlist is sorted.
//
// 1. count_weights: a histogram, with a bin for each small weight and one for all the rest. Few can be that heavy.
// 2. draw_shortlist: it takes the bins from the top until it has enough, and of the last one only the first components.
// 3. sort_chunks, and 4. rank_shortlist: a key's rank is the sum of its ranks in all the sorted chunks.
#pragma once

#include "runs.cuh"

/// Greater for the component that goes first.
DEVICE u64 key_of(i32 weight, i32 root) { return u64(weight) << 32 | ~u32(root); }

template <class Operands>
struct HeaviestShared {
  i32 bins[Operands::kBins];
  i32 totals[2][Operands::kThreads / kWarpSize];
  i32 cut_bin;
  i32 room_in_cut;
};

/// Each block has a stretch of the words, and takes them in order, a word for each thread. All threads call `visit`.
template <class Operands, class Visit>
DEVICE void for_each_own_word(const Operands& in, Visit visit) {
  for (i32 step = 0; step < Operands::kSteps; ++step) {
    const i32 word = (block_index() * Operands::kSteps + step) * Operands::kThreads + thread_index();
    visit(word, word < in.roots.kColumns ? in.roots(0, word) : 0);
  }
}

/// Those that are too light go to bin 0, which is never taken.
template <class Operands>
DEVICE i32 bin_of(const Operands& in, i32 weight) {
  return weight < in.least_weight() ? 0 : least(weight, Operands::kBins - 1);
}

template <class Operands>
DEVICE void count_weights(const Operands& in) {
  auto& shared = shared_as<HeaviestShared<Operands>>();
  for (i32 bin = thread_index(); bin < Operands::kBins; bin += Operands::kThreads) shared.bins[bin] = 0;
  sync_block();
  for_each_own_word(in, [&](i32 word, u32 roots) {
    for_each_chosen(word, roots, [&](i32 root) { fetch_add(&shared.bins[bin_of(in, of_run(in.weights, root))], 1); });
  });
  sync_block();
  for (i32 bin = thread_index(); bin < Operands::kBins; bin += Operands::kThreads) {
    in.bins_of_blocks.slot(block_index(), bin) = shared.bins[bin];
    if (shared.bins[bin] != 0) fetch_add(&in.bins.slot(0, bin), shared.bins[bin]);
  }
}

/// All components above a bin are taken, and the first `room` of that bin.
struct Cut {
  i32 bin;
  i32 room;
};

template <class Operands>
DEVICE Cut find_cut(const Operands& in, HeaviestShared<Operands>& shared) {
  constexpr i32 kBinsOfThread = Operands::kBins / Operands::kThreads;
  const i32 top = Operands::kBins - 1 - thread_index() * kBinsOfThread;
  if (thread_index() == 0) shared.cut_bin = shared.room_in_cut = 0;
  i32 own = 0;
  for (i32 i = 0; i < kBinsOfThread; ++i) own += in.bins.get(0, top - i);
  i32 room = Operands::kMost - scan_in_block<Operands::kThreads>(own, shared.totals[0]).before;
  for (i32 bin = top; bin > top - kBinsOfThread && bin > 0 && room > 0; --bin) {
    const i32 count = in.bins.get(0, bin);
    if (count >= room) {
      // The last bin mixes weights, so it is taken whole.
      const bool is_last = bin == Operands::kBins - 1;
      shared.cut_bin = bin - is_last;
      shared.room_in_cut = is_last ? 0 : room;
    }
    room -= count;
  }
  sync_block();
  return {shared.cut_bin, shared.room_in_cut};
}

/// In any order, since it is sorted next.
template <class Operands>
DEVICE void draw_shortlist(const Operands& in) {
  auto& shared = shared_as<HeaviestShared<Operands>>();
  const Cut cut = find_cut(in, shared);
  u32 scans = 0;
  const auto scan = [&](i32 value) { return scan_in_block<Operands::kThreads>(value, shared.totals[++scans % 2]); };
  i32 room = cut.room - scan(thread_index() < block_index() ? in.bins_of_blocks.get(thread_index(), cut.bin) : 0).total;
  for_each_own_word(in, [&](i32 word, u32 roots) {
    u32 taken = 0;
    u32 tied = 0;
    for_each_chosen(word, roots, [&](i32 root) {
      const i32 bin = bin_of(in, of_run(in.weights, root));
      taken |= bin > cut.bin ? bit_of_run(root) : 0;
      tied |= bin == cut.bin ? bit_of_run(root) : 0;
      slot_of_run(in.labels, root) = 0;
    });
    if (room > 0) {
      const Scan ties = scan(count_bits(tied));
      for (i32 left = room - ties.before; left > 0 && tied != 0; --left, tied &= tied - 1) taken |= tied & -tied;
      room -= ties.total;
    }
    if (taken == 0) return;
    i32 slot = fetch_add(&in.listed.slot(0, 0), count_bits(taken));
    for_each_chosen(word, taken, [&](i32 root) { in.keys.slot(0, slot++) = key_of(of_run(in.weights, root), root); });
  });
}

/// A block takes a chunk, and each thread counts the keys that go before its own.
template <class Operands>
DEVICE void sort_chunks(const Operands& in) {
  auto& keys = shared_as<u64[Operands::kThreads]>();
  const i32 first = block_index() * Operands::kThreads;
  const i32 count = least(in.listed.get(0, 0) - first, Operands::kThreads);
  const bool has_key = i32(thread_index()) < count;
  const u64 own = keys[thread_index()] = has_key ? in.keys.get(0, first + thread_index()) : 0;
  sync_block();
  if (!has_key) return;
  i32 rank = 0;
  for (i32 i = 0; i < count; ++i) rank += keys[i] > own;
  in.keys.slot(0, first + rank) = own;
}

/// A warp takes a key, and each lane searches some of the chunks.
template <class Operands>
DEVICE void rank_shortlist(const Operands& in) {
  constexpr i32 kWarps = Operands::kThreads / kWarpSize;
  const i32 listed = in.listed.get(0, 0);
  for (i32 index = block_index() * kWarps + warp_index(); index < listed; index += block_count() * kWarps) {
    const i64 own = in.keys.get(0, index);
    i32 rank = 0;
    for (i32 first = lane_index() * Operands::kThreads; first < listed; first += kWarpSize * Operands::kThreads) {
      i32 low = first;
      for (i32 high = least(first + Operands::kThreads, listed); low < high;) {
        const i32 middle = (low + high) / 2;
        if (in.keys.get(0, middle) > own) {
          low = middle + 1;
        } else {
          high = middle;
        }
      }
      rank += low - first;
    }
    rank = reduce_in_warp(rank, [](i32 a, i32 b) { return a + b; });
    if (lane_index() != 0 || rank >= Operands::kMost) continue;
    slot_of_run(in.labels, ~u32(own)) = rank + 1;
    in.ranked_weights.slot(0, rank) = own >> 32;
  }
  if (block_index() == 0 && thread_index() == 0) in.count.slot(0, 0) = least(listed, Operands::kMost);
}
