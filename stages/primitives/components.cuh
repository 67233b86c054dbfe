// Connected components, each with the number of its pixels as its weight.
//
// 1. weigh_pieces: a block finds the pieces in its tile, and weighs them.
// 2. join_tiles: the pieces are joined across the tiles' edges.
// 3. weigh_components: each piece points at its root, and hands it its weight.
#pragma once

#include "forest.cuh"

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

struct PiecesShared {
  TileForest forest;
  i32 weights[TileForest::kSlots];
};

template <class Operands>
DEVICE void weigh_pieces(const Operands& in) {
  PiecesShared& shared = shared_as<PiecesShared>();
  const auto place = WordPlace<Operands>::of_thread();
  const Word own{read_pixels(in, place).nonzero, i32(TileForest::kStride * thread_index())};
  own.for_each_run([&](i32 run, u32) { shared.weights[run] = 0; });

  u32 pieces = 0;
  const auto weight_of = [&](i32 run) { return &shared.weights[run]; };
  PendingWeight<decltype(weight_of)> pending{weight_of};
  shared.forest.label(in, own.bits, 0, [&](i32 run, u32 pixels, i32 root) {
    pending.add(root, count_bits(pixels));
    pieces |= u32(root == run) << (run - own.first_run);
  });
  pending.flush();
  sync_block();

  if (!place.is_inside()) return;
  for_each_chosen(0, pieces,
                  [&](i32 nth) { in.weights.slot(nth, place.index()) = shared.weights[own.first_run + nth]; });
  in.roots.slot(0, place.index()) = pieces;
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
