// Frames in the caller's buffers, on the caller's stream.
#include <thread>

#include "tests/library/host.hpp"

namespace pipeline_runtime {
namespace {

using Bytes = std::vector<std::uint8_t>;

constexpr std::uint8_t kUntouched = 0xEE;

/// A stencil, an output that another kernel reads, an accumulator, state, an input and a constant: every kind of
/// output.
Description every_kind_of_output(std::int64_t width, const char* launch, const char* memory) {
  Description description = parse(R"(
inputs: {a: {}, fixed: {values: [[1, 2], [3, 4]], type: u16}}
stages:
  - {name: blur, op: box, in: a, size: 3}
  - {name: turned, op: flip, fuse: false}
  - {name: levels, op: histogram, in: a, bins: 4}
  - {name: last, op: previous, in: a}
outputs: [blur, turned, levels, last, a, fixed])");
  description.set_input("a", "mono16", width, 5);
  description.set("runtime.launch", launch);
  description.set("runtime.memory", memory);
  return description;
}

/// How a test lays a tensor out in its buffer.
struct Placing {
  std::size_t offset = 0;
  std::size_t padding = 0;
  bool big_endian = false;

  [[nodiscard]] View in(std::uint8_t* buffer, const TensorInfo& tensor) const {
    View view = View::dense(buffer + offset, tensor, Host::memory());
    view.pitch += padding;
    view.big_endian = big_endian;
    return view;
  }

  /// The buffer, which ends with the last row's last byte.
  [[nodiscard]] Bytes around(const Bytes& samples, const TensorInfo& tensor) const {
    const View dense = View::dense(nullptr, tensor);
    const std::size_t swap = !big_endian ? 0 : tensor.type == Type::u32 ? 3 : 1;
    Bytes buffer(offset + samples.size() + (dense.rows - 1) * padding, kUntouched);
    for (std::size_t i = 0; i < samples.size(); ++i)
      buffer[offset + i + i / dense.row_bytes * padding] = samples[i ^ swap];
    return buffer;
  }
};

class Enqueue : public testing::TestWithParam<std::tuple<int, const char*, const char*>> {};

TEST_P(Enqueue, GivesTheBytesOfASubmittedFrameWhateverThePointersAndWritesNothingElse) {
  const auto [width, launch, memory] = GetParam();
  Description description = every_kind_of_output(width, launch, memory);
  Host host;
  Pipeline pipeline(description);
  description.set("runtime.backend", "cpu");
  Pipeline reference(description);
  Stream stream = host.new_stream();
  const TensorInfo& input = pipeline.inputs()[0];

  std::size_t seed = 0;
  for (const Placing& placing : {Placing{}, {16, 32}, {1, 0}, {0, 4}, {3, 5}, {0, 0, true}, {}}) {
    SCOPED_TRACE(++seed);
    const Bytes samples = noise(std::size_t{2} * width * 5, seed);
    Result expected;
    ASSERT_EQ(reference.run({{View::dense(samples.data(), input)}}, expected), Status::ok);
    std::vector<std::uint8_t*> buffers;
    std::vector<Bytes> wanted;
    std::vector<View> outputs;
    for (const TensorInfo& output : pipeline.outputs()) {
      wanted.push_back(placing.around(elements_of(expected.outputs()[wanted.size()]), output));
      outputs.push_back(
          placing.in(buffers.emplace_back(host.allocate(Bytes(wanted.back().size(), kUntouched))), output));
    }
    const View given = placing.in(host.allocate(placing.around(samples, input)), input);
    ASSERT_EQ(pipeline.enqueue({given}, outputs, stream), Status::ok) << pipeline.error();
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      EXPECT_EQ(host.read(buffers[i], wanted[i].size(), stream), wanted[i]) << pipeline.outputs()[i].name;
    }

    // The same view may be submitted too, and the two kinds of frame share their state.
    Result result;
    ASSERT_EQ(pipeline.run({{given}}, result), Status::ok) << pipeline.error();
    ASSERT_EQ(reference.run({}, expected), Status::ok);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      EXPECT_EQ(elements_of(result.outputs()[i]), elements_of(expected.outputs()[i])) << pipeline.outputs()[i].name;
    }
  }
  EXPECT_EQ(pipeline.report().frames, 2 * seed);
}

INSTANTIATE_TEST_SUITE_P(Enqueue, Enqueue,
                         testing::Values(std::tuple{32, "graph", "copy"}, std::tuple{32, "streams", "mapped"},
                                         std::tuple{7, "streams", "copy"}, std::tuple{7, "graph", "mapped"},
                                         std::tuple{45, "graph", "copy"}));

class Enqueued : public testing::Test {
 protected:
  static constexpr std::size_t kBytes = 32;

  static View view_of(std::uint8_t* buffer) { return {buffer, 2, kBytes / 2, kBytes / 2, Host::memory()}; }
  std::uint8_t* filled_with(std::uint8_t value) { return host_.allocate(Bytes(kBytes, value)); }

  Host host_;
  Pipeline pipeline_{running_sum("16x2")};
};

// The host never waits here, so it is many frames ahead. Producer and consumer each reuse one buffer.
TEST_F(Enqueued, FramesStayRightBetweenAProducerAndAConsumerThatIsLate) {
  constexpr std::uint8_t kFrames = 10;
  std::uint8_t* input = filled_with(0);
  std::uint8_t* output = filled_with(0);
  std::vector<std::uint8_t*> produced;
  std::vector<std::uint8_t*> consumed;
  for (std::uint8_t frame = 1; frame <= kFrames; ++frame) {
    produced.push_back(filled_with(frame));
    consumed.push_back(filled_with(0));
  }
  Stream stream = host_.new_stream();
  for (std::size_t frame = 0; frame < kFrames; ++frame) {
    host_.copy(input, produced[frame], kBytes, stream);
    EXPECT_EQ(pipeline_.enqueue({view_of(input)}, {view_of(output)}, stream), Status::ok) << pipeline_.error();
    host_.hold_up(stream);
    host_.copy(consumed[frame], output, kBytes, stream);
  }
  std::thread consumer([&] {
    for (int frame = 0; frame < kFrames; ++frame) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
      host_.let_through();
    }
  });
  for (int frame = 1; frame <= kFrames; ++frame) {
    EXPECT_EQ(host_.read(consumed[frame - 1], kBytes, stream), Bytes(kBytes, frame * (frame + 1) / 2));
  }
  consumer.join();
  const Report report = pipeline_.report();
  EXPECT_EQ(report.frames, kFrames);
  EXPECT_GT(report.steps.at(1).latency_us.count, 0U);
}

TEST_F(Enqueued, FramesAndResetsKeepTheirOrderAcrossStreams) {
  const std::vector<Stream> streams = {host_.new_stream(), host_.new_stream()};
  std::uint8_t* input = filled_with(1);
  std::vector<std::uint8_t*> outputs(6);
  for (std::uint8_t*& output : outputs) output = filled_with(0);
  host_.hold_up(streams[0]);
  for (std::size_t frame = 0; frame < outputs.size(); ++frame) {
    if (frame == 3) pipeline_.reset();
    EXPECT_EQ(pipeline_.enqueue({view_of(input)}, {view_of(outputs[frame])}, streams[frame % 2]), Status::ok);
  }
  host_.let_through();
  for (std::size_t frame = outputs.size(); frame-- > 0;) {
    EXPECT_EQ(host_.read(outputs[frame], kBytes, streams[frame % 2]), Bytes(kBytes, frame % 3 + 1));
  }
}

TEST_F(Enqueued, AnOutputMayReplaceItsInput) {
  Pipeline pipeline(
      parse("inputs: {a: {format: mono8, size: 16x64}}\nstages: [{op: flip, axis: vertical}]\noutputs: [flip]"));
  Bytes rows;
  for (std::uint8_t row = 0; row < 64; ++row) rows.insert(rows.end(), 16, row);
  const View view = View::dense(host_.allocate(rows), pipeline.inputs()[0], Host::memory());
  Stream stream = host_.new_stream();
  ASSERT_EQ(pipeline.enqueue({view}, {view}, stream), Status::ok);
  EXPECT_EQ(host_.read(view.data, rows.size(), stream), Bytes(rows.rbegin(), rows.rend()));
}

TEST_F(Enqueued, PlanesMayBePinnedAndApart) {
  const std::string text = "inputs: {a: {format: nv12, size: 16x2}}\nstages: [{op: color, to: rgb8}]\noutputs: [color]";
  Bytes bytes = noise(4096, 1);
  Pipeline pipeline(parse(text));
  pipeline.pin(bytes.data(), bytes.size());
  View view = View::image(bytes.data(), "nv12", 16, 2, 20);
  view.chroma = &bytes[1001];
  view.chroma_pitch = 16;
  Result expected;
  ASSERT_EQ(pipeline.run({{view}}, expected), Status::ok);
  view.memory = Memory::pinned;
  const View output = View::dense(host_.allocate(Bytes(96)), pipeline.outputs()[0], Host::memory());
  Stream stream = host_.new_stream();
  ASSERT_EQ(pipeline.enqueue({view}, {output}, stream), Status::ok) << pipeline.error();
  EXPECT_EQ(host_.read(output.data, 96, stream), elements_of(expected.outputs()[0]));
}

TEST_F(Enqueued, TheCallersStreamMayBeTheDefaultOne) {
  if (tested_backend() == "standin")
    GTEST_SKIP() << "the stand-in refuses that stream, to show that we never choose it";
  const View output = view_of(filled_with(0));
  ASSERT_EQ(pipeline_.enqueue({view_of(filled_with(3))}, {output}, nullptr), Status::ok);
  EXPECT_EQ(host_.read(output.data, kBytes, nullptr), Bytes(kBytes, 3));
}

TEST_F(Enqueued, InputsThatWereFreedAreNotReused) {
  if (!is_on_gpu()) GTEST_SKIP() << "only a driver can tell";
  Result result;
  ASSERT_EQ(pipeline_.run({{{host_.allocate(Bytes(4 << 20)), 2, 16, 16, Memory::device}}}, result), Status::ok);
  ASSERT_EQ(pipeline_.run({}, result), Status::ok);
  host_.free_all();
  EXPECT_EQ(pipeline_.run({}, result), Status::bad_frame);
}

TEST_F(Enqueued, PipelinesShareAPinnedBufferButNotAPartOfOne) {
  if (!is_on_gpu()) GTEST_SKIP() << "the CPU pins nothing";
  Bytes buffer(1 << 20, 2);
  Pipeline second(running_sum("16x2"));
  {
    Pipeline first(running_sum("16x2"));
    first.pin(buffer.data(), 4096);
    second.pin(&buffer[64], 64);
    EXPECT_TRUE(mentions(message_of<Error>([&] { second.pin(buffer.data(), buffer.size()); }), "pinned already"));
  }
  Result result;
  EXPECT_EQ(second.run({{{buffer.data(), 2, 16, 500'000, Memory::pinned}}}, result), Status::bad_frame);
  ASSERT_EQ(second.run({{{&buffer[64], 2, 16, 16, Memory::pinned}}}, result), Status::ok) << second.error();
  EXPECT_EQ(numbers_of(result), Numbers(kBytes, 2));
}

TEST_F(Enqueued, ABadFrameIsRefusedAndTheNextOneWorks) {
  const View input = view_of(filled_with(3));
  const View output = view_of(filled_with(0));
  Stream stream = host_.new_stream();
  Bytes on_host(kBytes);
  View mislabelled = view_of(on_host.data());
  mislabelled.memory = Memory::device;
  EXPECT_EQ(pipeline_.enqueue({input}, {}, stream), Status::bad_frame);
  EXPECT_EQ(pipeline_.enqueue({}, {output}, stream), Status::bad_frame);
  EXPECT_EQ(pipeline_.enqueue({input}, {mislabelled}, stream), Status::bad_frame);
  EXPECT_TRUE(mentions(pipeline_.error(), "output 'sum'"));

  Result result;
  ASSERT_EQ(pipeline_.submit({{input}}), Status::ok);
  EXPECT_EQ(pipeline_.enqueue({input}, {output}, stream), Status::full);
  ASSERT_EQ(pipeline_.wait(result), Status::ok);
  ASSERT_EQ(pipeline_.enqueue({input}, {output}, stream), Status::ok);
  EXPECT_EQ(host_.read(output.data, kBytes, stream), Bytes(kBytes, 6));
  EXPECT_EQ(numbers_of(result), Numbers(kBytes, 3));
  EXPECT_EQ(pipeline_.submit({}), Status::bad_frame);  // Those inputs were the caller's.
}

}  // namespace
}  // namespace pipeline_runtime
