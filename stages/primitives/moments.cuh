// The box of each labelled component, and the sums of its pixels' coordinates.
//
// A thread sums a column of words while the label stays the same. Labels go by falling area, so only the first few can
// be so large that atomics would queue up for them, and a block sums those in shared memory first.
#pragma once

#include "runs.cuh"

/// From the block's corner, so that 32 bits are enough.
struct Moments {
  i32 area = 0;
  i32 sums[2] = {};
  i32 negated_starts[2] = {-0x10000, -0x10000};
  i32 ends[2] = {};

  DEVICE void add_run(i32 x, i32 y, i32 length) {
    area += length;
    sums[0] += length * x + length * (length - 1) / 2;
    sums[1] += length * y;
    negated_starts[0] = greatest(negated_starts[0], -x);
    negated_starts[1] = greatest(negated_starts[1], -y);
    ends[0] = greatest(ends[0], x + length);
    ends[1] = y + 1;
  }

  DEVICE void add_atomically(const Moments& other) {
    fetch_add(&area, other.area);
#pragma unroll
    for (i32 axis = 0; axis < 2; ++axis) {
      fetch_add(&sums[axis], other.sums[axis]);
      fetch_max(&negated_starts[axis], other.negated_starts[axis]);
      fetch_max(&ends[axis], other.ends[axis]);
    }
  }
};

template <class Operands>
DEVICE void sum_moments(const Operands& in) {
  auto& of_largest = shared_as<Moments[Operands::kSharedLabels]>();
  const auto corner = WordPlace<Operands>::of_tile(block_index(), kTileRows * Operands::kRowsOfThread);
  const auto add_to_totals = [&](i32 label, const Moments& part) {
    const i32 origin[2] = {corner.x * kWordBits, corner.y};
#pragma unroll
    for (i32 axis = 0; axis < 2; ++axis) {
      atomic_add(&in.sums.slot(label - 1, axis), part.sums[axis] + i64(part.area) * origin[axis]);
      fetch_max(&in.bounds.slot(label - 1, axis), Operands::kFlipped - origin[axis] + part.negated_starts[axis]);
      fetch_max(&in.bounds.slot(label - 1, 2 + axis), origin[axis] + part.ends[axis]);
    }
  };
  const auto flush = [&](i32 label, const Moments& part) {
    if (label > Operands::kSharedLabels) {
      add_to_totals(label, part);
    } else if (label > 0) {
      of_largest[label - 1].add_atomically(part);
    }
  };

  const bool owns_label = thread_index() < Operands::kSharedLabels;
  if (owns_label) of_largest[thread_index()] = {};
  sync_block();
  const i32 x = thread_index() % kTileWords;
  const i32 top = thread_index() / kTileWords * Operands::kRowsOfThread;
  const auto look_up = [&](i32 run) { return label_of(in, run); };
  i32 current = 0;
  Moments part;
  for (i32 y = top; y < top + Operands::kRowsOfThread; ++y) {
    look_up_runs(corner.moved(y, x).word(in), look_up, [&](i32, u32 bits, i32 label) {
      if (label == 0) return;
      if (label != current) {
        flush(current, part);
        current = label;
        part = {};
      }
      part.add_run(x * kWordBits + trailing_zeros(bits), y, count_bits(bits));
    });
  }
  flush(current, part);
  sync_block();
  if (owns_label && of_largest[thread_index()].area != 0) add_to_totals(thread_index() + 1, of_largest[thread_index()]);
}
