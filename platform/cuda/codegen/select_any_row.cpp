// Loads from a caller's rows: the aligned pieces around a vector, and the vector cut out of them.
#include "platform/cuda/codegen/select_value.hpp"
#include "runtime/formula/scalar.hpp"

namespace pipeline_runtime::cuda {
namespace {

/// A run's place is not known to be aligned at all.
std::int64_t piece_of(const VectorLoad& load) {
  return bytes_of_piece(load.bytes, load.words.empty() ? load.base->multiple : 1);
}

/// The whole pieces of a byte's constant part. They are left out of its address, so that a thread's pieces share that.
std::int64_t whole_pieces(const Value& byte, std::int64_t piece) {
  return piece * scalar::floor_divide(split_offset(byte).offset, piece);
}

/// A byte of the row in place of one that may lie beyond it, and is then never used. The piece that is loaded for a
/// byte starts up to `slack` bytes before it.
Value kept_inside(const Value& byte, std::int64_t last, std::int64_t slack) {
  const auto [base, offset] = split_offset(byte);
  const std::int64_t step = std::max<std::int64_t>(base->multiple, 1);
  const std::int64_t highest = scalar::floor_divide(base->range.high, step) * step;
  const std::int64_t before = highest - step;
  // Pieces that only a row's final patch has no use for are taken from the patch before, and so share one address.
  const bool is_spare = highest + offset - slack > last && before + offset <= last && before >= base->range.low;
  return is_spare && byte->range.low >= 0 ? min(base, before) + offset : clamp(byte, 0, last);
}

/// After any other row, the next one's bytes may be loaded.
bool may_be_last(const Value& row, const Rows& rows) {
  const std::int64_t count = element_count(rows.shape) * size_of(rows.type) / rows.bare_row_bytes.value();
  return rows.second_plane_row || row->range.high >= count - 1;
}

}  // namespace

Id ValueSelector::splits_words(TensorId tensor) {
  const auto of_plane = [&](bool is_second) {
    return code_.add({Opcode::splits_words, Kind::boolean, {}, context_.signature.view_of(tensor, is_second)});
  };
  if (!context_.memory[tensor].second_plane_row) return of_plane(false);
  return code_.add({Opcode::bit_or, Kind::boolean, {of_plane(false), of_plane(true)}});
}

/// Whatever the pitch, rows start at the same place in their pieces every few rows. So a tall patch rounds only its
/// first few addresses, and keeps only their shifts.
std::int64_t ValueSelector::rows_after_its_like(const VectorLoad& load) const {
  const Rows rows = context_.memory[load.tensor];
  const auto [base, offset] = split_offset(load.row);
  if (!context_.is_terse || rows.second_plane_row || base->is_constant()) return 0;
  const std::int64_t period = piece_of(load) / size_of(rows.type);
  return std::max<std::int64_t>(base->range.low + offset, 0) / period * period;
}

/// Counted from the start of the piece that holds the vector's first byte.
Id ValueSelector::aligned_word(const VectorLoad& load, std::int64_t index) {
  if (load.passing_base && index == 1) return code_.add({Opcode::shuffle, Kind::i32, {aligned_word(load, 0)}, 1});
  const Rows rows = context_.memory[load.tensor];
  const std::int64_t size = size_of(rows.type);
  const std::int64_t row_bytes = rows.bare_row_bytes.value();
  const std::int64_t piece = piece_of(load);
  const std::int64_t skipped = index * kWordBytes / piece * piece;
  Value byte = load.passing_base.value_or(load.base) + load.offset + skipped;
  // Rows that start on words need no word after a vector, and any others have room for one after their end.
  const bool may_follow_row = piece == kWordBytes && skipped == load.bytes && byte->multiple % kWordBytes == 0 &&
                              byte->range.low >= 0 && byte->range.high == row_bytes;
  if (!may_follow_row) byte = kept_inside(byte, row_bytes - size, piece - size);

  const std::int64_t offset = whole_pieces(byte, piece);
  const std::int64_t below = rows_after_its_like(load);
  Id start = code_.add(
      {Opcode::round_down, Kind::other, {address(load.tensor, rows, load.row - below, byte - offset)}, piece});
  if (below > 0)
    start = code_.add({Opcode::below, Kind::other, {start}, context_.signature.view_of(load.tensor), below});
  const Id loaded =
      may_follow_row && may_be_last(load.row, rows)
          ? code_.add({Opcode::load_word_if, Kind::other, {start, splits_words(load.tensor)}, piece, offset})
          : code_.add({Opcode::load, Kind::other, {start}, piece, offset});
  return code_.add({Opcode::word, Kind::i32, {loaded}, index - skipped / kWordBytes});
}

Id ValueSelector::word_of_any_row(const VectorLoad& load, std::int64_t word) {
  const Rows rows = context_.memory[load.tensor];
  const std::int64_t size = size_of(rows.type);
  Value first = load.base + load.offset;
  if (load.bytes == size || size >= kWordBytes) {
    const std::int64_t bytes = std::min(size, kWordBytes);
    const Value byte = kept_inside(first + kWordBytes * word, rows.bare_row_bytes.value() - bytes, 0);
    return code_.add({Opcode::word, Kind::i32, {code_.add(access(load.tensor, load.row, byte, bytes, false))}});
  }

  const std::int64_t piece = piece_of(load);
  const std::int64_t last = rows.bare_row_bytes.value() - size;
  // The shift then comes from the address that is loaded.
  if (load.passing_base && first->range.within({0, last}))
    first = kept_inside(*load.passing_base + load.offset, last, piece - size);
  const Id shift = code_.add(
      {Opcode::low_bits,
       Kind::i32,
       {address(load.tensor, rows, load.row - rows_after_its_like(load), first - whole_pieces(first, piece))}});
  const auto around = [&](std::int64_t index) {
    if (piece == kWordBytes) return aligned_word(load, index);
    const Id is_odd = code_.add({Opcode::bit_and, Kind::boolean, {shift, code_.constant(kWordBytes)}});
    return code_.add({Opcode::select, Kind::i32, {is_odd, aligned_word(load, index + 1), aligned_word(load, index)}});
  };
  const Id low = around(word);
  const bool may_straddle = load.bytes - kWordBytes * word > size;
  return code_.add({Opcode::realign, Kind::i32, {low, may_straddle ? around(word + 1) : low, shift}});
}

}  // namespace pipeline_runtime::cuda
