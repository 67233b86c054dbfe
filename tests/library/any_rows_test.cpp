// A caller's rows are used where they lie, whatever their alignment, by every schedule.
#include <numeric>

#include "tests/library/host.hpp"
#include "tests/library/rows_cases.hpp"

namespace pipeline_runtime {
namespace {

/// Rows at an offset and with padding, in the shortest buffer in which they are used in place.
class Laid {
 public:
  static constexpr std::uint8_t kUntouched = 0xEE;

  Laid(const View& dense, std::size_t offset, std::size_t padding) : view_(dense), offset_(offset) {
    view_.pitch += padding;
    view_.memory = Host::memory();
  }

  [[nodiscard]] std::vector<std::uint8_t> around(const std::uint8_t* samples) const {
    const std::size_t end = offset_ + (view_.rows - 1) * view_.pitch + view_.row_bytes;
    const bool needs_next_word = view_.row_bytes % 4 == 0 && (offset_ | view_.pitch) % 4 != 0;
    std::vector<std::uint8_t> buffer((end + (needs_next_word ? 8 : 7)) / 8 * 8, kUntouched);
    for (std::size_t row = 0; samples != nullptr && row < view_.rows; ++row)
      std::memcpy(&buffer[offset_ + row * view_.pitch], samples + row * view_.row_bytes, view_.row_bytes);
    return buffer;
  }

  [[nodiscard]] View in(std::uint8_t* buffer) const {
    View view = view_;
    view.data = buffer + offset_;
    return view;
  }

 private:
  View view_;
  std::size_t offset_;
};

class EnqueueAnyRows : public testing::TestWithParam<RowsCase> {};

TEST_P(EnqueueAnyRows, GivesTheSameBytesAndCopiesNothing) {
  const RowsCase& tested = GetParam();
  Description description = parse(tested.pipeline());
  Host host;
  Pipeline pipeline(description);
  description.set("runtime.backend", "cpu");
  Pipeline reference(description);
  Stream stream = host.new_stream();
  const TensorInfo& input = pipeline.inputs()[0];
  const View dense = View::dense(nullptr, input);

  std::vector<std::pair<std::size_t, std::size_t>> layouts = {{1, 1}, {0, 4}, {0, 0}, {2, 4}, {8, 0}};
  if (tested.is_large()) layouts.resize(2);  // The stand-in is slow.
  std::size_t seed = 0;
  for (const auto& [offset, padding] : layouts) {
    SCOPED_TRACE(++seed);
    std::vector<std::uint8_t> samples = noise(dense.rows * dense.row_bytes, seed);
    for (std::size_t i = 3; input.type == Type::f32 && i < samples.size(); i += 4) samples[i] = 0x3F;  // Never NaN.
    Result expected;
    ASSERT_EQ(reference.run({{View::dense(samples.data(), input)}}, expected), Status::ok);

    View first_plane = dense;
    if (input.format == "nv12") first_plane.rows = dense.rows / 3 * 2;
    const Laid from(first_plane, offset * tested.element, padding * tested.element);
    View given = from.in(host.allocate(from.around(samples.data())));
    if (first_plane.rows < dense.rows) {
      const Laid chroma({nullptr, dense.rows / 3, dense.row_bytes, dense.pitch}, padding, offset);
      const View apart = chroma.in(host.allocate(chroma.around(&samples[first_plane.rows * dense.row_bytes])));
      std::tie(given.rows, given.chroma, given.chroma_pitch) = std::tuple(dense.rows, apart.data, apart.pitch);
    }
    const Laid to(View::dense(nullptr, pipeline.outputs()[0]), offset * tested.element, padding * tested.element);
    const std::vector<std::uint8_t> wanted = to.around(elements_of(expected.outputs()[0]).data());
    std::uint8_t* buffer = host.allocate(to.around(nullptr));
    ASSERT_EQ(pipeline.enqueue({given}, {to.in(buffer)}, stream), Status::ok) << pipeline.error();
    EXPECT_TRUE(host.read(buffer, wanted.size(), stream) == wanted);
  }
  for (const StepReport& step : pipeline.report().steps) {
    if (is_on_gpu()) {
      EXPECT_EQ(step.latency_us.count > 0, step.kind == StepReport::Kind::kernel) << step.stages[0];
    }
  }
}

auto cases(bool are_large) {
  std::vector<RowsCase> chosen(kRowsCases.begin(), kRowsCases.end());
  std::erase_if(chosen, [&](const RowsCase& one) { return one.is_large() != are_large; });
  return testing::ValuesIn(chosen);
}

INSTANTIATE_TEST_SUITE_P(EnqueueAnyRows, EnqueueAnyRows, cases(false), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(LargeRows, EnqueueAnyRows, cases(true), testing::PrintToStringParamName());

TEST(EnqueueTightRows, CopiesThoseThatAKernelWouldLoadBeyond) {
  Host host;
  Pipeline pipeline(parse("inputs: {a: {format: mono8, size: 8x2}}\nstages: [{op: flip}]\noutputs: [flip]"));
  Stream stream = host.new_stream();
  const View flipped = View::dense(host.allocate(std::vector<std::uint8_t>(16)), pipeline.outputs()[0], Host::memory());
  // The second row ends with its allocation: inside a pair of words, or on one while the first row splits words.
  for (const auto& [offset, pitch] : {std::pair<std::size_t, std::size_t>{0, 12}, {1, 15}}) {
    std::vector<std::uint8_t> buffer(offset + pitch + 8);
    std::iota(buffer.begin(), buffer.end(), 0);
    std::vector<std::uint8_t> wanted(buffer.rend() - static_cast<int>(offset) - 8,
                                     buffer.rend() - static_cast<int>(offset));
    wanted.insert(wanted.end(), buffer.rbegin(), buffer.rbegin() + 8);
    const View given{host.allocate(buffer) + offset, 2, 8, pitch, Host::memory()};
    ASSERT_EQ(pipeline.enqueue({given}, {flipped}, stream), Status::ok) << pipeline.error();
    EXPECT_EQ(host.read(flipped.data, 16, stream), wanted);
  }
  if (tested_backend() == "standin") {
    EXPECT_EQ(pipeline.report().steps.at(0).latency_us.count, 2U);
  }
}

TEST(EnqueueAlignedRows, CopiesAnyOthers) {
  Host host;
  Pipeline pipeline(parse(
      "inputs: {a: {format: mono8, size: 3x2}}\nstages: [{op: flip}]\noutputs: [flip]\nruntime: {rows: aligned}"));
  Stream stream = host.new_stream();
  const View given = View::dense(host.allocate({1, 2, 3, 4, 5, 6, 0, 0}), pipeline.inputs()[0], Host::memory());
  const View flipped = View::dense(host.allocate(std::vector<std::uint8_t>(8)), pipeline.outputs()[0], Host::memory());
  ASSERT_EQ(pipeline.enqueue({given}, {flipped}, stream), Status::ok) << pipeline.error();
  EXPECT_EQ(host.read(flipped.data, 8, stream), (std::vector<std::uint8_t>{3, 2, 1, 6, 5, 4, 0, 0}));
  EXPECT_EQ(pipeline.report().steps.at(0).latency_us.count, 1U);
}

}  // namespace
}  // namespace pipeline_runtime
