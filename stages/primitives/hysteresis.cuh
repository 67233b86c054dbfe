// Keeps the connected components that have a strong pixel. All of those end with the same root, kMarked, so most ways
// to a root are short, and nothing needs gathering.
#pragma once

#include "forest.cuh"

template <class Operands>
DEVICE void mark_pieces(const Operands& in) {
  const PixelBits pixels = read_pixels(in, WordPlace<Operands>::of_thread());
  shared_as<TileForest>().label(in, pixels.nonzero, pixels.from_128, [](i32, u32, i32) {});
}

template <class Operands>
DEVICE void paint_marked(const Operands& in) {
  const auto place = WordPlace<Operands>::of_thread();
  if (!place.is_inside()) return;
  // Two steps reach nearly every root. Roots no longer change, so it does no harm if these loads see an old parent.
  constexpr i32 kUnmarked = -2;
  const auto piece_in_doubt = [&](i32 run) {
    const i32 piece = of_run(in.parents, run);
    const i32 beyond = piece == kMarked ? kMarked : of_run(in.parents, piece);
    return beyond == kMarked ? kMarked : beyond == piece ? kUnmarked : piece;
  };
  u32 kept = 0;
  look_up_runs(place.word(in), piece_in_doubt, [&](i32, u32 pixels, i32 piece) {
    if ((piece >= 0 ? global_forest(in).flatten(piece) : piece) == kMarked) kept |= pixels;
  });
#pragma unroll
  for (i32 first = 0; first < kWordBits; first += 16) {
    Vector<16> bytes;
#pragma unroll
    for (i32 i = 0; i < 4; ++i) bytes.word[i] = ((kept >> (first + 4 * i) & 15) * 0x204081 & 0x01010101) * 255;
    const i32 column = place.x * kWordBits + first;
    store<16>(column < in.image.kColumns, in.image.at(place.y, column), bytes);
  }
}
