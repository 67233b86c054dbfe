// The public face of a plan, its back end, its frames and its live parameters.
#include "pipeline_runtime/pipeline.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "runtime/run/check_views.hpp"
#include "runtime/run/description.hpp"
#include "runtime/run/frame_queue.hpp"
#include "runtime/run/live_parameters.hpp"
#include "runtime/run/platform.hpp"
#include "runtime/run/profile.hpp"
#include "runtime/run/refusal.hpp"

namespace pipeline_runtime {
namespace {

constexpr const char* kForked = "the pipeline was built before a fork; build one in this process";

/// How many forks lie between the first pipeline's process and this one. Unlike getpid, it is no system call.
unsigned fork_depth() {
  static std::atomic<unsigned> depth = 0;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++depth; });
  return depth;
}

void move_call_inputs(Program& program, const std::map<TensorId, std::vector<TensorInfo>>& inputs) {
  for (Kernel& kernel : program.kernels) {
    auto* call = std::get_if<ExternalCall>(&kernel.body);
    if (call == nullptr || !inputs.contains(call->writes[0])) continue;
    for (std::size_t i = 0; i < call->reads.size(); ++i) {
      const TensorInfo& moved = inputs.at(call->writes[0])[i];
      call->setup.inputs[i].transforms = moved.transforms;
      call->setup.inputs[i].camera_matrices = moved.camera_matrices;
    }
  }
}

}  // namespace

struct Pipeline::State {
  State(const Description& source, Logger logger)
      : log(std::move(logger)),
        file(source.contents_),
        environment(file->environment(log)),
        live(*file, environment),
        backend(open_backend()),
        frames(plan, *backend, log),
        info(backend->info()) {
    if (!log) return;
    for (const std::string& warning : live.warnings()) log(LogLevel::warning, warning.c_str());
    for (const std::string& warning : info.warnings) log(LogLevel::warning, warning.c_str());
    if (!fallback.empty()) log(LogLevel::warning, fmt::format("running on the CPU: {}", fallback).c_str());
    log(LogLevel::info, fmt::format("{} runs on {}: {} kernel(s), {:.1f} MB", plan.name, info.device,
                                    plan.program.kernels.size(), static_cast<double>(info.device_bytes) / 1e6)
                            .c_str());
  }

  std::unique_ptr<Backend> open_backend() {
    const Options::Backend wanted = read_options(file->runtime).backend;
    if (wanted != Options::Backend::cpu) {
      try {
        return open_with(builtin_platform().open_cuda, builtin_platform().find_gpu());
      } catch (const BackendUnavailable& unavailable) {
        fallback = unavailable.what();
        if (wanted != Options::Backend::automatic) {
          plan = live.make_plan(kCpu);  // A mistake in the file matters more.
          throw;
        }
      }
    }
    return open_with(builtin_platform().open_cpu, kCpu);
  }

  std::unique_ptr<Backend> open_with(std::unique_ptr<Backend> (*open)(const Plan&), const Target& target) {
    opener = open;
    plan = live.make_plan(target);
    return open(plan);
  }

  static Status hand_over(const std::shared_ptr<State>& state, const FrameQueue::Ended& ended, Result& result) {
    if (ended.status == Status::ok) result.owner_ = state;
    result.slot_ = ended.slot;
    result.stamp_ = ended.stamp;
    return ended.status;
  }

  /// A change that fails half way leaves the device in no known state.
  void change(const std::function<void()>& work, FrameQueue::Tensors next_outputs = nullptr) {
    try {
      frames.between_frames(work, std::move(next_outputs));
    } catch (...) {
      frames.fail();
      throw;
    }
  }

  /// A forked child has none of its threads, and no right to its device. Its locks may be held for ever.
  [[nodiscard]] bool is_forked() const { return fork_depth() != built_at_depth; }

  State& in_this_process() {
    if (is_forked()) throw Error(kForked);
    return *this;
  }

  void close() {
    if (is_forked()) return;
    frames.close();
    if (server.joinable() && server.get_id() != std::this_thread::get_id()) server.join();
    if (server.joinable()) server.detach();  // The callback destroyed its own pipeline, and must not be called again.
    while (!frames.is_empty()) frames.wait();
  }

  unsigned built_at_depth = fork_depth();
  Logger log;
  std::shared_ptr<const Description::Contents> file;
  Environment environment;
  std::unique_ptr<Backend> (*opener)(const Plan&) = nullptr;
  std::string fallback;
  std::mutex setting;  ///< Guards `live`.
  LiveParameters live;
  Plan plan;
  std::unique_ptr<Backend> backend;
  FrameQueue frames;
  std::mutex blocking;  ///< Keeps one `run` from taking another's result.
  std::thread server;
  std::mutex reporting;  ///< Guards what follows.
  Backend::Info info;
  std::vector<Summary> alone;
};

Pipeline::Pipeline(const Description& description, Logger log)
    : state_(new State(description, std::move(log)), [](const State* state) {
        if (!state->is_forked()) delete state;
      }) {}
Pipeline::Pipeline(Pipeline&&) noexcept = default;

Pipeline& Pipeline::operator=(Pipeline&& other) noexcept {
  if (this == &other) return *this;
  if (state_) state_->close();  // First, since its callback may still call this object.
  state_ = std::move(other.state_);
  return *this;
}

Pipeline::~Pipeline() {
  if (state_) state_->close();
}

const std::vector<TensorInfo>& Pipeline::inputs() const { return state_->frames.inputs; }
const std::vector<TensorInfo>& Pipeline::outputs() const { return state_->frames.outputs; }
std::vector<TensorInfo> Pipeline::current_outputs() const {
  return *state_->in_this_process().frames.current_outputs();
}
const char* Pipeline::error() const noexcept { return state_->is_forked() ? kForked : state_->frames.error(); }

View Pipeline::allocate_input(std::size_t input) {
  if (input >= inputs().size())
    throw Error(fmt::format("there is no input {}; a frame has {}", input, inputs().size()));
  View view;
  state_->in_this_process().frames.between_frames([&] {
    view = state_->backend->allocate({inputs()[input].type, inputs()[input].shape});
    const std::lock_guard lock(state_->reporting);
    state_->info = state_->backend->info();
  });
  return view;
}

void Pipeline::pin(void* data, std::size_t bytes) {
  if (data == nullptr || bytes == 0) throw Error("there is no memory to pin");
  state_->in_this_process().frames.between_frames([&] { state_->backend->pin(data, bytes); });
}

Status Pipeline::submit(const Frame& frame) noexcept {
  return state_->is_forked() ? Status::failed : state_->frames.submit(frame);
}
bool Pipeline::ready() noexcept {
  return !state_->is_forked() && !state_->frames.has_server() && state_->frames.ready();
}

Status Pipeline::enqueue(const std::vector<View>& inputs, const std::vector<View>& outputs, Stream stream) noexcept {
  return state_->is_forked() ? Status::failed : state_->frames.enqueue(inputs, outputs, stream);
}

Status Pipeline::wait(Result& result) noexcept {
  result.release();
  if (state_->is_forked()) return Status::failed;
  if (state_->frames.has_server()) return refuse(Status::idle, "results go to the callback");
  return State::hand_over(state_, state_->frames.wait(), result);
}

Status Pipeline::run(const Frame& frame, Result& result) noexcept {
  result.release();
  if (state_->is_forked()) return Status::failed;
  if (state_->frames.has_server()) return refuse(Status::idle, "results go to the callback; use submit");
  const std::lock_guard lock(state_->blocking);
  if (!state_->frames.is_empty()) return refuse(Status::full, "other frames are in flight; wait for them first");
  const Status status = submit(frame);
  return status == Status::ok ? wait(result) : status;
}

void Pipeline::on_result(std::function<void(Status, Result)> callback) {
  const std::lock_guard lock(state_->in_this_process().blocking);
  if (!callback) throw Error("the callback is empty");
  if (state_->server.joinable()) throw Error("the pipeline has a callback already");
  state_->server = std::thread([state = state_, callback = std::move(callback)] {
    { const std::lock_guard started(state->blocking); }
    state->frames.serve([&](const FrameQueue::Ended& ended) {
      Result result;
      const Status status = State::hand_over(state, ended, result);
      callback(status, std::move(result));
    });
  });
  state_->frames.expect_server(state_->server.get_id());
}

void Pipeline::set(const std::string& key, double value) { set(key, std::vector{value}); }

void Pipeline::set(const std::string& key, const std::vector<double>& values) {
  State& state = state_->in_this_process();
  const std::lock_guard lock(state.setting);
  LiveParameters::Change change = state.live.set(key, values);
  std::vector<std::function<void()>> commits;
  commits.reserve(change.tables.size());
  for (const auto& [table, contents] : change.tables) commits.push_back(state.backend->prepare_table(table, contents));
  for (std::size_t i = 0; i < change.outputs.size(); ++i) change.outputs[i].exact = outputs()[i].exact;
  state.change(
      [&] {
        std::ranges::copy(change.parameters, state.plan.program.parameters.begin());
        move_call_inputs(state.plan.program, change.call_inputs);
        for (const auto& commit : commits) commit();
      },
      change.has_moved_pixels ? std::make_shared<std::vector<TensorInfo>>(std::move(change.outputs)) : nullptr);
}

std::vector<LiveParameter> Pipeline::live_parameters() const {
  const std::lock_guard lock(state_->in_this_process().setting);
  return state_->live.list();
}

void Pipeline::reset() {
  state_->in_this_process().change([&] { state_->backend->reset(); });
}

void Pipeline::profile(const std::vector<View>& inputs) {
  state_->in_this_process().frames.between_frames([&] {
    if (check_views(inputs, this->inputs(), "input", *state_->backend, Delivery::submitted) != Status::ok) {
      throw Error(last_refusal.data());
    }
  });
  std::vector<Summary> alone =
      time_stages_alone(*state_->file, state_->environment, state_->plan.target, state_->opener, inputs);
  const std::lock_guard lock(state_->reporting);
  state_->alone = std::move(alone);
}

Report Pipeline::report() const {
  Report report = state_->in_this_process().frames.report();
  Board board = builtin_platform().read_board();
  report.board = std::move(board.model);
  report.power_mode = std::move(board.power_mode);
  report.fallback = state_->fallback;
  const std::lock_guard lock(state_->reporting);
  report.backend = state_->info.name;
  report.device = state_->info.device;
  report.device_bytes = state_->info.device_bytes;
  report.pinned_bytes = state_->info.pinned_bytes;
  for (std::size_t stage = 0; stage < state_->alone.size(); ++stage) {
    report.stages[stage].alone_us = state_->alone[stage];
  }
  return report;
}

Result::Result(Result&& other) noexcept { *this = std::move(other); }
Result::~Result() { release(); }

Result& Result::operator=(Result&& other) noexcept {
  if (this == &other) return *this;
  release();
  owner_ = std::move(other.owner_);
  slot_ = other.slot_;
  stamp_ = other.stamp_;
  return *this;
}

const std::vector<View>& Result::outputs() const noexcept {
  static const std::vector<View> kNone;
  return owner_ ? owner_->frames.views_in(slot_) : kNone;
}

const std::vector<TensorInfo>& Result::tensors() const noexcept {
  static const std::vector<TensorInfo> kNone;
  return owner_ ? owner_->frames.tensors_in(slot_) : kNone;
}

bool Result::has_bad_parameters() const noexcept { return owner_ && owner_->frames.has_bad_parameters(slot_); }

void Result::release() noexcept {
  if (const auto owner = std::exchange(owner_, nullptr); owner && !owner->is_forked()) owner->frames.release(slot_);
}

}  // namespace pipeline_runtime
