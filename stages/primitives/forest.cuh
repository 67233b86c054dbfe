// Union-find over runs, in which the lesser number always becomes the root. So a component's root is its first run in
// raster order, however the threads interleave. A block joins the runs of its tile in shared memory, and join_tiles
// then joins the pieces that this gives across the tiles' edges.
#pragma once

#include "runs.cuh"

/// A root that is less than any run. A run that starts with it as its parent marks its whole component.
constexpr i32 kMarked = -1;

/// `parent_of(run)` gives an address. A parent only ever falls, so threads need no locks.
template <class ParentOf>
struct Forest {
  ParentOf parent_of;

  DEVICE i32 parent(i32 run) const { return run == kMarked ? kMarked : load_relaxed(parent_of(run)); }

  /// On the way, each run is pointed at its grandparent.
  DEVICE i32 find(i32 run) const {
    for (i32 next = parent(run); next != run;) {
      const i32 grandparent = parent(next);
      if (grandparent != next) fetch_min(parent_of(run), grandparent);
      run = next;
      next = grandparent;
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
    for (i32 next; (next = parent(root)) != root; root = next) fetch_min(parent_of(run), next);
    return root;
  }
};

template <class Operands>
DEVICE auto global_forest(const Operands& in) {
  const auto parent_of = [&in](i32 run) { return &slot_of_run(in.parents, run); };
  return Forest<decltype(parent_of)>{parent_of};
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

/// A bit for each pixel of a word.
struct PixelBits {
  u32 nonzero = 0;
  u32 from_128 = 0;  ///< Past the row's end, these are anything.
};

template <class Operands>
DEVICE PixelBits read_pixels(const Operands& in, WordPlace<Operands> place) {
  const i32 room = place.is_inside() ? in.mask.kColumns - place.x * kWordBits : 0;
  PixelBits bits;
#pragma unroll
  for (i32 first = 0; first < kWordBits; first += 16) {
    const Vector<16> bytes =
        first < room ? in.mask.template vector<16>(place.y, place.x * kWordBits + first) : Vector<16>{};
#pragma unroll
    for (i32 i = 0; i < 4; ++i) {
      bits.nonzero |= top_bits_of_bytes(nonzero_bytes(bytes.word[i])) << (first + 4 * i);
      bits.from_128 |= top_bits_of_bytes(bytes.word[i]) << (first + 4 * i);
    }
  }
  if (room < kWordBits) bits.nonzero &= (1U << room) - 1;
  return bits;
}

/// In shared memory. Here a word has 17 numbers, so that a run's number is an index and a warp's runs lie in all banks.
class TileForest {
 public:
  static constexpr u32 kStride = kRunsOfWord + 1;
  static constexpr u32 kSlots = kStride * kTileThreads;

  /// Joins the tile's runs, and writes each one's root to `parents`. It calls `visit(run, its bits, its root)` for
  /// those of the thread's word. A run with a pixel in `marked` is marked.
  template <class Operands, class Visit>
  DEVICE void label(const Operands& in, u32 bits, u32 marked, Visit visit) {
    const Word own{bits, i32(kStride * thread_index())};
    bits_of(thread_index()) = bits;
    if (thread_index() == 0) link_count_ = 0;
    own.for_each_run([&](i32 run, u32 pixels) { parents_[run] = (pixels & marked) != 0 ? kMarked : run; });
    sync_block();
    join_runs<Operands::kDiagonals>(own);
    sync_block();

    const auto place = WordPlace<Operands>::of_thread();
    const auto in_image = [](u32 run) -> i32 {
      return kRunsOfWord * WordPlace<Operands>::of_thread(run / kStride).index() + run % kStride;
    };
    if (place.is_inside()) in.bits.slot(0, place.index()) = bits;
    own.for_each_run([&](i32 run, u32 pixels) {
      const i32 root = forest().flatten(run);
      in.parents.slot(run - own.first_run, place.index()) = root == kMarked ? kMarked : in_image(root);
      visit(run, pixels, root);
    });
  }

 private:
  static constexpr i32 kMostLinks = 640;

  /// In the place that no run has.
  DEVICE i32& bits_of(i32 word) { return parents_[kStride * word + kRunsOfWord]; }

  /// The word that lies so far above the thread's own, and so far to its left; empty outside the tile.
  DEVICE Word before(i32 rows, i32 words) {
    const i32 word = thread_index() - rows * kTileWords - words;
    return word >= 0 && thread_index() % kTileWords >= words ? Word{u32(bits_of(word)), i32(kStride * word)} : Word{};
  }

  struct ParentOf {
    i32* parents;

    DEVICE i32* operator()(i32 run) const { return parents + run; }
  };
  DEVICE Forest<ParentOf> forest() { return {{parents_}}; }

  /// Most links give a run its first parent, which takes no search. The rest are queued, so that they fill whole warps.
  template <bool kDiagonals>
  DEVICE void join_runs(Word own) {
    const auto link = [this](i32 earlier, i32 later) {
      const i32 beyond = forest().parent(earlier);
      const i32 other = fetch_min(&parents_[later], beyond);
      if (other == later || other == beyond) return;
      if (const i32 slot = fetch_add(&link_count_, 1); slot < kMostLinks) {
        links_[slot] = {i16(beyond), i16(other)};
      } else {
        forest().unite(beyond, other);
      }
    };
    link_rows<kDiagonals>(before(1, 0), own, ~0U, link);
    link_corner<kDiagonals>(before(1, 1), before(1, 0), before(0, 1), own, link);
    sync_block();
    for (i32 slot = thread_index(), end = least(link_count_, kMostLinks); slot < end; slot += kTileThreads)
      forest().unite(links_[slot].first, links_[slot].second);
  }

  struct alignas(4) Link {
    i16 first;
    i16 second;
  };

  i32 parents_[kSlots];
  Link links_[kMostLinks];
  i32 link_count_;
};

/// Each link waits for memory several times, so they are spread thinly. Of a tile's three warps, two share out the bits
/// of its first row, and the last has the corners of its first column.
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
