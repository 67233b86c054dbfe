// Chooses the instructions that compute a patch's values. Ranges pick the width of each, and loaded bytes are used
// where they lie.
#pragma once

#include <map>
#include <memory>
#include <span>

#include "platform/cuda/codegen/builder.hpp"
#include "platform/cuda/codegen/signature.hpp"
#include "platform/cuda/codegen/staging.hpp"
#include "platform/cuda/codegen/vectors.hpp"

namespace pipeline_runtime::cuda {

/// What all functions of a kernel share.
struct KernelContext {
  KernelMemory memory;
  Signature signature;
  Staging staging;
  /// Whether all of its addresses use skip_rows_tersely, which pays where each loaded row is soon used up.
  bool is_terse = false;
  std::optional<PassedWords> passed_words;  ///< In the phase that is being written.
  bool waits_for_memory = false;            ///< So that instructions are well spent on saving traffic.
  bool has_halo = false;
  std::vector<std::shared_ptr<const Stencil>> weights;  ///< The tables that its source must hold.
};

class ValueSelector {
 public:
  /// For these values and all that they use. `carried` holds the variables of a slide.
  ValueSelector(Builder& code, KernelContext& context, const std::vector<Value>& roots, std::vector<Id> carried = {});

  Id operator()(const Value& value);
  /// Starts the load of an element, and of the vector that it is part of.
  void start(const Value& load) { place_of(load); }
  /// Computes the quotients that these values use, by divisors that differ from pixel to pixel, with one branch for
  /// all that are independent. The GPU's own division has a branch for each, and nothing is scheduled across it.
  void divide_together(const std::vector<Value>& roots);
  /// The elements as the words that hold them in memory.
  std::vector<Id> words_of(std::span<const Value> elements, Type type);
  /// A load or a store of some bytes of a row, to which a store still has to add its condition and its words.
  Instruction access(TensorId tensor, const Value& row, const Value& byte, std::int64_t bytes, bool stores);

 private:
  Id compute(const Value& value);
  Id native(const Value& value);
  Id loop(const Value& wanted);

  // select_memory.cpp
  Id address(TensorId tensor, const Rows& rows, const Value& row, const Value& byte);
  Id vector(const VectorLoad& load, std::int64_t word);
  ByteOf place_of(const Value& load);
  Id element(const Value& load);
  std::vector<ByteOf> bytes_of(const Value& value, std::int64_t count);
  Id pack(std::span<const Value> elements, Type type);
  std::optional<Id> dot_of_loaded_bytes(const Value& sum);
  [[nodiscard]] std::optional<Type> loaded_type(const Value& value) const;

  // select_any_row.cpp
  Id word_of_any_row(const VectorLoad& load, std::int64_t word);
  Id aligned_word(const VectorLoad& load, std::int64_t index);
  Id splits_words(TensorId tensor);
  [[nodiscard]] std::int64_t rows_after_its_like(const VectorLoad& load) const;

  // select_arithmetic.cpp
  Id arithmetic(const Value& value, std::vector<Id> operands);
  Id integer_division(const Value& value, std::vector<Id> operands);
  std::optional<Id> by_magic_number(const Value& value);
  std::optional<Id> plus_two_to_the_23(const Value& real);
  std::optional<Id> rounded_into_low_bits(const Value& integer);

  Builder& code_;
  KernelContext& context_;
  std::vector<Id> carried_;
  Vectors vectors_;
  /// Folds of the same length and depth cannot depend on each other, so they share a loop, and with it their loads.
  std::map<std::tuple<std::int64_t, int, int>, std::vector<Value>> loops_;
};

Kind kind_of(const Value& value);

}  // namespace pipeline_runtime::cuda
