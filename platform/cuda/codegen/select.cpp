#include "platform/cuda/codegen/select.hpp"

#include <fmt/core.h>

#include <bit>

#include "platform/cuda/codegen/stream.hpp"

namespace pipeline_runtime::cuda {
namespace {

constexpr std::size_t kRowsAhead = 4;
/// A slide has few warps, and asks the L2 cache this early for what they will load.
constexpr std::int64_t kPrefetchedRows = 8;

/// An unaligned row takes more registers until its words are put in place. But a tall patch would then wait for memory
/// many times, unless it has scatters to do meanwhile.
std::size_t rows_ahead_for(const Unrolled& patch, const KernelContext& context) {
  if (context.memory.frame_rows() == FrameRows::aligned) return kRowsAhead;
  return patch.rows.size() > 2 * kRowsAhead && patch.rows[0].scatters.empty() ? 2 * kRowsAhead : kRowsAhead / 2;
}

std::string combiner(Combine combine) { return combine == Combine::add ? "Add" : "Max"; }

bool can_load_early(const Value& value) {
  return value->op == Op::load && std::ranges::none_of(value->operands, [](const Value& index) {
           return (index->varies & (kVariesWithData | kVariesWithCounter)) != 0 || index->fold_depth > 0;
         });
}

class PatchSelector {
 public:
  PatchSelector(KernelContext& context, const AccumulatorCopies& copies) : context_(context), copies_(copies) {}

  /// Where the patch expects values in a range, a warp that finds them all there runs code for that case alone.
  void add_patch(const Unrolled& patch) {
    const std::vector<Value> expected = first_expectations(patch.roots());
    if (expected.empty()) return add_version(patch);
    ValueSelector select(code, context_, expected, carried);
    select.divide_together(expected);
    Id holds = code.named("true", Kind::boolean);
    for (const Value& value : expected)
      holds = code.add({Opcode::bit_and, Kind::boolean, {holds, is_usual(value, select)}});
    const std::unordered_set<Value> tested(expected.begin(), expected.end());
    Rewriter usual([&](const Value& value) {
      return tested.contains(value) ? std::optional(within(value[0], value->bounds)) : std::nullopt;
    });
    add_vote(holds, patch.transformed(std::ref(usual)), [&] { add_unusual(patch, usual); });
  }

  void add_flushes() {
    for (const AccumulatorCopies::Copy& copy : copies_.copies) {
      const Value first = copy.first.value_or(0);
      ValueSelector select(code, context_, {first});
      code.add({Opcode::flush,
                Kind::other,
                {slot_in(copy, code.constant(0)), slot_in(copy.tensor, select(first))},
                copy.slots,
                0,
                combiner(copy.combine)});
    }
  }

  Builder code;
  std::vector<Id> carried;
  std::size_t rows_ahead = 0;
  bool prefetches = false;

 private:
  Id is_usual(const Value& expectation, ValueSelector& select) {
    const Value& value = expectation[0];
    const Range usual = expectation->bounds;
    if (!value->real || usual.low != 0) return select(value >= usual.low && value <= usual.high);
    // The bits of floats from +0 on are in their order, and those of all others lie above.
    const Id high = code.constant(std::bit_cast<std::int32_t>(static_cast<float>(usual.high)));
    return code.add(
        {Opcode::less_equal_unsigned, Kind::boolean, {code.add({Opcode::bits_of, Kind::i32, {select(value)}}), high}});
  }

  void add_vote(Id holds, const Unrolled& if_all_lanes, const auto& add_otherwise) {
    code.add({Opcode::branch, Kind::other, {code.add({Opcode::all_lanes, Kind::boolean, {holds}})}});
    add_version(if_all_lanes);
    code.add({Opcode::otherwise});
    add_otherwise();
    code.add({Opcode::end});
  }

  /// Where the conditions that usually hold fail in all lanes, as for samples outside the image, little may be left.
  void add_unusual(const Unrolled& patch, Rewriter& usual) {
    const std::vector<Value> values = values_of(patch.roots());
    std::unordered_set<Value> guards;
    Value any_holds = 0;
    for (const Value& value : values) {
      if (value->op != Op::select || (value[0]->varies & (kVariesWithCounter | kVariesWithData)) != 0 ||
          usual(value[0]) != 1)
        continue;
      if (guards.insert(value[0]).second) any_holds = any_holds || value[0];
    }
    if (guards.empty()) return add_version(patch);
    const Unrolled rest = patch.transformed(
        Rewriter([&](const Value& value) { return guards.contains(value) ? std::optional<Value>(0) : std::nullopt; }));
    if (2 * values_of(rest.roots()).size() > values.size()) return add_version(patch);
    const Id none_holds = ValueSelector(code, context_, {any_holds}, carried)(!any_holds);
    add_vote(none_holds, rest, [&] { add_version(patch); });
  }

  void add_version(const Unrolled& patch) {
    ValueSelector select(code, context_, patch.roots(), carried);
    std::unordered_set<Value> seen;
    const auto load_for = [&](const std::vector<Value>& roots) {
      std::vector<Value> values;
      append_unseen(roots, seen, values);
      for (const Value& value : values) {
        if (can_load_early(value)) select.start(value);
      }
    };
    const Id start = code.size();
    for (std::size_t row = 0, loaded = 0; row < patch.rows.size(); ++row) {
      for (; rows_ahead > 0 && loaded < patch.rows.size() && loaded <= row + rows_ahead; ++loaded)
        load_for(patch.rows[loaded].roots());
      if (prefetches && row == 0) add_prefetches(start);
      for (const RowStore& store : patch.rows[row].stores) add_store(store, select);
      for (const PatchScatter& scatter : patch.rows[row].scatters) add_scatter(scatter, select);
    }
    // Each variable is read before any is assigned.
    std::vector<Id> nexts;
    nexts.reserve(patch.carries.size());
    for (const Carry& carry : patch.carries) nexts.push_back(select(carry.next));
    for (std::size_t i = 0; i < nexts.size(); ++i) code.add({Opcode::assign, Kind::other, {carried[i], nexts[i]}});
  }

  void add_prefetches(Id start) {
    for (Id id = start, end = code.size(); id < end; ++id) {
      if (code[id].opcode == Opcode::address)
        code.add({Opcode::prefetch, Kind::other, {id}, code[id].a, kPrefetchedRows});
    }
  }

  void add_store(const RowStore& store, ValueSelector& select) {
    const Rows rows = context_.memory[store.tensor];
    const std::vector<Id> words = select.words_of(store.elements, rows.type);
    const std::int64_t size = size_of(rows.type);
    const std::int64_t bytes = std::ssize(store.elements) * size;
    Instruction instruction;
    if (is_staged(rows, bytes)) {
      instruction = staged_store(store, bytes, select);
    } else {
      instruction = select.access(store.tensor, store.row, store.first_element * size, bytes, true);
      instruction.operands.insert(instruction.operands.begin(), select(store.condition));
    }
    instruction.operands.insert(instruction.operands.end(), words.begin(), words.end());
    code.add(std::move(instruction));
  }

  /// All lanes of a run take part, whether they own a patch or not.
  Instruction staged_store(const RowStore& store, std::int64_t bytes, ValueSelector& select) {
    const Rows rows = context_.memory[store.tensor];
    const Staging& staging = context_.staging;
    Rewriter as_owner([](const Value& value) {
      return value == coordinate(PlaceAxis::is_owned, {0, 1}) ? std::optional<Value>(1) : std::nullopt;
    });
    // For narrow elements, a stencil was measured to lose more by it than it saves.
    const bool stores_sectors = context_.waits_for_memory && (size_of(rows.type) >= kWordBytes || !context_.has_halo);
    const Id place = code.named(staging.place_of_run(rows, bytes));
    return {Opcode::store_staged,
            Kind::other,
            {select(as_owner(store.condition)), select(store.row), place},
            context_.signature.view_of(store.tensor),
            bytes,
            rows.bare_row_bytes ? fmt::format("write_into_any_row<{}, {}, {}, {}, {}>", bytes, staging.lanes,
                                              size_of(rows.type), *rows.bare_row_bytes, stores_sectors)
                                : fmt::format("write_staged<{}, {}>", bytes, staging.lanes)};
  }

  [[nodiscard]] std::string type_of(TensorId tensor) const {
    return std::string(name_of(context_.memory.type_of(tensor)));
  }
  Id slot_in(TensorId tensor, Id slot) {
    return code.add({Opcode::slot, Kind::other, {slot}, context_.signature.view_of(tensor), 0, type_of(tensor)});
  }
  Id slot_in(const AccumulatorCopies::Copy& copy, Id slot) {
    return code.add({Opcode::shared_slot, Kind::other, {slot}, copy.offset, 0, type_of(copy.tensor)});
  }

  void add_scatter(const PatchScatter& scatter, ValueSelector& select) {
    const auto combine = [&](Opcode opcode, Id slot, const Value& condition) {
      Instruction instruction{opcode, Kind::other, {slot, select(scatter.value)}, 0, 0, combiner(scatter.combine)};
      if (opcode == Opcode::scatter_if) instruction.operands.push_back(select(condition));
      code.add(std::move(instruction));
    };
    const Opcode plain = scatter.as_warp ? Opcode::scatter_as_warp : Opcode::scatter_if;
    const std::optional<std::size_t>& index = copies_.of_scatter[scatter.index];
    if (!index) return combine(plain, slot_in(scatter.tensor, select(scatter.slot)), scatter.condition);
    const AccumulatorCopies::Copy& copy = copies_.copies[*index];
    const Value is_held = !copy.first ? 1 : scatter.as_warp ? 0 : is_inside(scatter.slot, copy.slots);
    if (is_held != 1)
      combine(plain, slot_in(scatter.tensor, select(scatter.slot + copy.first.value())), scatter.condition && !is_held);
    if (is_held == 0) return;
    const Value is_wanted = scatter.condition && is_held;
    if (scatter.as_warp || scatter.value != 1) return combine(plain, slot_in(copy, select(scatter.slot)), is_wanted);
    // Counting into a spare slot is cheaper than a branch: the hardware merges the lanes that count the same slot.
    combine(Opcode::scatter, slot_in(copy, select(pipeline_runtime::select(is_wanted, scatter.slot, copy.slots))), 1);
  }

  KernelContext& context_;
  const AccumulatorCopies& copies_;
};

}  // namespace

Code select_patch(const Unrolled& patch, Loading loading, KernelContext& context, const AccumulatorCopies& copies) {
  PatchSelector selector(context, copies);
  selector.rows_ahead = loading == Loading::rows_ahead ? rows_ahead_for(patch, context) : 0;
  selector.add_patch(patch);
  Code code = std::move(selector.code).finish();
  if (loading == Loading::streamed) stream_loads(code);
  return code;
}

Code select_walk(const Unrolled& patch, const Slide& slide, KernelContext& context, const AccumulatorCopies& copies) {
  PatchSelector selector(context, copies);
  selector.rows_ahead = kRowsAhead;
  selector.prefetches = true;
  Builder& code = selector.code;
  for (const Carry& carry : patch.carries) {
    const Kind kind = carry.next->real                                  ? Kind::f32
                      : carry.next->is_wide() || carry.first->is_wide() ? Kind::i64
                                                                        : Kind::i32;
    selector.carried.push_back(code.add({Opcode::variable, kind, {code.constant(carry.first)}}));
  }
  code.add({Opcode::walk, Kind::other, {}, slide.warm_up});
  selector.add_patch(patch);
  code.add({Opcode::end});
  return std::move(code).finish();
}

Code select_flushes(KernelContext& context, const AccumulatorCopies& copies) {
  PatchSelector selector(context, copies);
  selector.add_flushes();
  return std::move(selector.code).finish();
}

}  // namespace pipeline_runtime::cuda
