// Connected components by union-find over runs, in which the lesser number always becomes the root. So a component's
// root is its first run in raster order, however the threads interleave.
//
// 1. label_tiles: a block joins the runs of its tile in shared memory, and weighs the pieces that this gives.
// 2. join_tiles: the pieces are joined across the tiles' edges, in global memory.
// 3. weigh_components: each piece points at its root, and hands it its weight.
#pragma once

#include "runs.cuh"

/// `parent_of(run)` gives an address. A parent only ever falls, so threads need no locks.
template <class ParentOf>
struct Forest {
  ParentOf parent_of;

  /// On the way, each run is pointed at its grandparent.
  DEVICE i32 find(i32 run) const {
    for (i32 parent = load_relaxed(parent_of(run)); parent != run;) {
      const i32 grandparent = load_relaxed(parent_of(parent));
      if (grandparent != parent) fetch_min(parent_of(run), grandparent);
      run = parent;
      parent = grandparent;
    }
    return run;
  }

  DEVICE void unite(i32 a, i32 b) const {
    while (true) {
      a = find(a);
      b = find(b);
      if (a == b) return;
      const i32 later = greatest(a, b);
      b = least(a, b);
      // If another thread gave it a parent first, that one remains to be joined.
      a = fetch_min(parent_of(later), b);
      if (a == later) return;
    }
  }

  /// Points a run at its root. Where all runs do that at once, each step halves the way.
  DEVICE i32 flatten(i32 run) const {
    i32 root = load_relaxed(parent_of(run));
    for (i32 next; (next = load_relaxed(parent_of(root))) != root; root = next) fetch_min(parent_of(run), next);
    return root;
  }
};

template <class ParentOf>
DEVICE Forest<ParentOf> forest_of(ParentOf parent_of) {
  return {parent_of};
}

template <class Operands>
DEVICE auto global_forest(const Operands& in) {
  return forest_of([&in](i32 run) { return &slot_of_run(in.parents, run); });
}

/// Calls `link(earlier, later)` for each two runs that touch, at the bit where the second of them starts, if that is
/// `among` those wanted.
template <bool kDiagonals, class Link>
DEVICE void link_rows(Word above, Word below, u32 among, Link link) {
  const auto reach = [](u32 bits) { return kDiagonals ? bits | bits << 1 : bits; };
  u32 contacts = (starts_of_runs(below.bits) & reach(above.bits)) | (starts_of_runs(above.bits) & reach(below.bits));
  for (contacts &= among; contacts != 0; contacts &= contacts - 1) {
    const u32 so_far = contacts ^ (contacts - 1);
    link(above.last_run_in(so_far), below.last_run_in(so_far));
  }
}

/// The four pixels around a word's upper left corner need one link at most, besides those of rows and other corners.
template <bool kDiagonals, class Link>
DEVICE void link_corner(Word above_left, Word above, Word left, Word own, Link link) {
  const u32 upper = above_left.bits >> 31 | (above.bits & 1) << 1;
  const u32 lower = left.bits >> 31 | (own.bits & 1) << 1;
  const bool is_diagonal = kDiagonals && upper != 0 && lower != 0 && (upper & lower) == 0;
  if (!is_diagonal && (lower != 3 || upper == 3)) return;
  const i32 on_left = (lower & 1 ? left : above_left).last_run_in(~0U);
  const i32 on_right = (lower & 2 ? own : above).last_run_in(1);
  link(least(on_left, on_right), greatest(on_left, on_right));
}

/// Adds weights to roots, with one atomic for each stretch of the same root.
template <class WeightOf>
struct PendingWeight {
  WeightOf weight_of;
  i32 root = 0;
  i32 weight = 0;

  DEVICE void add(i32 to, i32 more) {
    if (to != root) flush();
    root = to;
    weight += more;
  }
  DEVICE void flush() {
    if (weight != 0) fetch_add(weight_of(root), weight);
    weight = 0;
  }
};

struct PixelBits {
  u32 set = 0;
  u32 weighty = 0;
};

template <class Operands>
DEVICE PixelBits read_pixels(const Operands& in, WordPlace<Operands> place) {
  const i32 room = place.is_inside() ? in.mask.kColumns - place.x * kWordBits : 0;
  PixelBits bits;
#pragma unroll
  for (i32 first = 0; first < kWordBits; first += 16) {
    const Vector<16> bytes = first < room ? in.mask.template vector<16>(place.y, place.x * kWordBits + first) : Vector<16>{};
#pragma unroll
    for (i32 i = 0; i < 4; ++i) {
      bits.set |= top_bits_of_bytes(nonzero_bytes(bytes.word[i])) << (first + 4 * i);
      bits.weighty |= top_bits_of_bytes(bytes.word[i]) << (first + 4 * i);
    }
  }
  if (room < kWordBits) bits.set &= (1U << room) - 1;
  return {bits.set, Operands::kWeighsAll ? bits.set : bits.weighty};
}

/// Within a tile, a word has 17 numbers for its runs, so that a number is an index and a warp's runs lie in all banks.
struct TileShared {
  static constexpr u32 kStride = kRunsOfWord + 1;
  static constexpr i32 kMostLinks = 640;

  i32 parents[kStride * kTileThreads];
  i32 weights[kStride * kTileThreads];
  u32 links[kMostLinks];  ///< Two runs in each.
  i32 link_count;

  /// In the place that no run has.
  DEVICE i32& bits_of(i32 word) { return weights[kStride * word + kRunsOfWord]; }

  /// The word that lies so far above the thread's own, and so far to its left; empty outside the tile.
  DEVICE Word before(i32 rows, i32 words) {
    const i32 word = thread_index() - rows * kTileWords - words;
    return word >= 0 && thread_index() % kTileWords >= words ? Word{u32(bits_of(word)), i32(kStride * word)} : Word{};
  }
  DEVICE auto forest() {
    return forest_of([this](i32 run) { return &parents[run]; });
  }

  /// Most links give a run its first parent, which takes no search. The rest are queued, so that they fill whole warps.
  template <bool kDiagonals>
  DEVICE void join_runs(Word own) {
    const auto link = [this](i32 earlier, i32 later) {
      const i32 other = fetch_min(&parents[later], earlier);
      if (other == later) return;
      if (const i32 slot = fetch_add(&link_count, 1); slot < kMostLinks) {
        links[slot] = earlier << 16 | other;
      } else {
        forest().unite(earlier, other);
      }
    };
    link_rows<kDiagonals>(before(1, 0), own, ~0U, link);
    link_corner<kDiagonals>(before(1, 1), before(1, 0), before(0, 1), own, link);
    sync_block();
    for (i32 slot = thread_index(), end = least(link_count, kMostLinks); slot < end; slot += kTileThreads)
      forest().unite(links[slot] >> 16, links[slot] & 0xFFFF);
  }
};

template <class Operands>
DEVICE void label_tiles(const Operands& in) {
  constexpr u32 kStride = TileShared::kStride;
  TileShared& shared = shared_as<TileShared>();
  const auto place = WordPlace<Operands>::of_thread();
  const PixelBits pixels = read_pixels(in, place);
  const Word own{pixels.set, i32(kStride * thread_index())};
  shared.bits_of(thread_index()) = own.bits;
  if (thread_index() == 0) shared.link_count = 0;
  own.for_each_run([&](i32 run, u32) {
    shared.parents[run] = run;
    shared.weights[run] = 0;
  });
  sync_block();
  shared.join_runs<Operands::kDiagonals>(own);
  sync_block();

  u32 pieces = 0;
  const auto weight_of = [&](i32 run) { return &shared.weights[run]; };
  PendingWeight<decltype(weight_of)> pending{weight_of};
  own.for_each_run([&](i32 run, u32 bits) {
    const u32 root = shared.forest().flatten(run);
    in.parents.slot(run - own.first_run, place.index()) =
        kRunsOfWord * WordPlace<Operands>::of_thread(root / kStride).index() + root % kStride;
    pending.add(root, count_bits(bits & pixels.weighty));
    pieces |= u32(root == run) << (run - own.first_run);
  });
  pending.flush();
  sync_block();

  if (!place.is_inside()) return;
  for_each_chosen(0, pieces, [&](i32 nth) { in.weights.slot(nth, place.index()) = shared.weights[own.first_run + nth]; });
  in.bits.slot(0, place.index()) = own.bits;
  in.roots.slot(0, place.index()) = pieces;
}

/// Each link waits for memory several times, so they are spread thinly. Of a tile's three warps, two share out the bits of
/// its first row, and the last has the corners of its first column.
template <class Operands>
DEVICE void join_tiles(const Operands& in) {
  constexpr u32 kBitsOfThread = 4, kThreadsOfWord = kWordBits / kBitsOfThread;
  const i32 row = thread_index() - kTileWords * kThreadsOfWord;
  const auto place = WordPlace<Operands>::of_tile(block_index())
                         .moved(greatest(row, 0), row < 0 ? thread_index() / kThreadsOfWord : 0);
  if (!place.is_inside()) return;
  const auto before = [&](i32 rows, i32 words) {
    const auto other = place.moved(-rows, -words);
    return other.is_inside() ? Word{in.bits.get(0, other.index()), kRunsOfWord * other.index()} : Word{};
  };
  const Word above_left = before(1, 1), above = before(1, 0), left = before(0, 1), own = before(0, 0);
  const auto link = [&](i32 earlier, i32 later) { global_forest(in).unite(earlier, later); };
  const u32 first_bit = thread_index() % kThreadsOfWord * kBitsOfThread;
  if (row < 0) link_rows<Operands::kDiagonals>(above, own, ((1U << kBitsOfThread) - 1) << first_bit, link);
  if (row < 0 ? first_bit == 0 : row > 0) link_corner<Operands::kDiagonals>(above_left, above, left, own, link);
}

template <class Operands>
DEVICE void weigh_components(const Operands& in) {
  const i32 word = block_index() * kTileThreads + thread_index();
  if (word >= in.roots.kColumns) return;
  u32 roots = in.roots.get(0, word);
 const auto weight_of = [&](i32 run) { return &slot_of_run(in.weights, run); };
 PendingWeight<decltype(weight_of)> pending{weight_of};
  for_each_chosen(word, roots, [&](i32 piece) {
    const i32 root = global_forest(in).flatten(piece);
 if (root == piece) return;
    pending.add(root, *weight_of(piece));
    roots ^= bit_of_run(piece);
  });
  pending.flush();
  in.roots.slot(0, word) = roots;
}
