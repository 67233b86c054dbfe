// The CUDA generator's instructions: their checker, their count and their order.
#include <gtest/gtest.h>

#include "platform/cuda/codegen/builder.hpp"
#include "platform/cuda/codegen/select.hpp"
#include "platform/cuda/codegen/stream.hpp"

namespace pipeline_runtime::cuda {
namespace {

class Instructions : public testing::Test {
 protected:
  Id load(std::int64_t offset) {
    return code_.add({Opcode::word, Kind::i32, {code_.add({Opcode::load_shared, Kind::other, {zero_}, 16, offset})}});
  }
  Id add(Id a, Id b) { return code_.add({Opcode::add, Kind::i32, {a, b}}); }
  void store(Id word) { code_.add({Opcode::store_shared, Kind::other, {code_.constant(1), zero_, word}, 4}); }
  Code finish() { return std::move(code_).finish(); }

  Builder code_;
  Id zero_ = code_.constant(0);
};

TEST_F(Instructions, AreWrittenOnceAndDroppedIfUnused) {
  load(32);
  store(add(load(0), load(0)));
  EXPECT_EQ(print(finish(), 0),
            "const auto v0 = read_shared<16>(shared + 0 + 0);\n"
            "const i32 v1 = i32(v0.word[0]) + i32(v0.word[0]);\n"
            "store_shared<4>(1, shared + 0 + 0, words_of(v1));\n");
}

TEST_F(Instructions, CannotUseWhatAClosedBlockComputed) {
  code_.add({Opcode::branch, Kind::other, {zero_}});
  const Id inner = load(0);
  code_.add({Opcode::end});
  store(inner);
  EXPECT_THROW(check(finish()), std::logic_error);
}

TEST_F(Instructions, CountEachStepOfALoopAndTheUsualSideOfABranch) {
  code_.add({Opcode::loop, Kind::other, {}, 10, 0, "1"});
  code_.add({Opcode::branch, Kind::other, {zero_}});
  store(zero_);
  code_.add({Opcode::otherwise});
  store(load(0));
  code_.add({Opcode::end});
  code_.add({Opcode::end});
  const Code code = finish();
  check(code);
  EXPECT_EQ(count_instructions(code), 10 * 2);
}

TEST_F(Instructions, KeepAVectorLiveUntilItsLastUse) {
  const Id first = load(0);
  const Id two = add(first, load(16));
  store(add(add(two, load(32)), first));
  // The first vector, the third, and the sum of the first two.
  EXPECT_EQ(count_live_words(finish()), 4 + 4 + 1);
}

TEST_F(Instructions, AreStreamedPastTheirLoads) {
  const Id first = load(0);
  Id sum = first;
  for (const int offset : {16, 32, 48}) sum = add(sum, load(offset));
  store(sum);
  const Id late = add(first, first);
  store(late);
  Code code = finish();
  stream_loads(code);
  check(code);
  const auto last_load = std::ranges::find(code.order, 48, [&](Id id) { return code.instructions[id].b; });
  EXPECT_LT(std::ranges::find(code.order, late), last_load);
}

TEST(NestedFolds, BecomeLoopsWithACounterEach) {
  Program program;
  program.tensors.push_back({"b", {Type::i32, {1}}});
  const Value pairs = fold(Op::fold_sum, 5, [](const Value& i) {
    return std::vector{fold(Op::fold_sum, 7, [&](const Value& j) { return std::vector{i < j}; })};
  });
  KernelContext context{KernelMemory(program, nullptr, FrameRows::aligned), {{{0}}}};
  const Code code = select_patch({{{{{0, 0, 0, {pairs}, 1}}}}}, Loading::rows_ahead, context, {});
  check(code);
  const std::string text = print(code, 0);
  EXPECT_LT(text.find("step0 < 5"), text.find("step1 < 7"));
  EXPECT_NE(text.find("= step0 < step1;"), std::string::npos) << text;
}

}  // namespace
}  // namespace pipeline_runtime::cuda
