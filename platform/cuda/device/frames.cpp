#include "platform/cuda/device/frames.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace pipeline_runtime::cuda {

Frames::Frames(const Device& device, const Plan& plan)
    : device_(device),
      plan_(plan),
      buffers_(device, plan),
      modules_(device, plan),
      upload_stream_(device.new_stream()),
      compute_stream_(device.new_stream()),
      download_stream_(device.new_stream()),
      timing_(device, modules_.timer_probe, compute_stream_.get(), timer_of(plan.options.in_flight, 0)),
      transfers_(device, plan, buffers_, modules_.copy_rows),
      was_reset_(device.new_event(false)) {
  const Program& program = plan.program;
  for (std::size_t kernel = 0; kernel < program.kernels.size(); ++kernel) {
    if (const ExternalCall* call = program.kernels[kernel].call()) steps_.try_emplace(kernel, device, *call, program);
  }
  for (TensorId id = 0; id < std::ssize(program.tensors); ++id) {
    if (!program.tensors[id].is_live || plan.constant_samples(id) == nullptr) continue;
    tables_[id] = {device.allocate_pinned(program.tensors[id].layout().bytes()), device.new_event(false)};
  }
  for (int slot = 0; slot < plan.options.in_flight; ++slot) add_slot();
}

Frames::~Frames() { drain(); }

void Frames::drain() const {
  for (const auto* stream : {&upload_stream_, &compute_stream_, &download_stream_})
    device_.cuStreamSynchronize.unchecked(stream->get());
}

void Frames::add_slot() {
  const std::size_t slot = slots_.size();
  slots_.push_back({device_.new_event(false)});
  std::vector<Call>& calls = calls_.emplace_back();
  for (const LoadedKernel& kernel : modules_.kernels) {
    const Signature largest = modules_.for_any_rows[calls.size()].value_or(kernel).signature;
    Call call{&kernel};
    if (const auto step = steps_.find(calls.size()); step != steps_.end()) {
      timing_.use_events(timer_of(slot, calls.size()));
      call.step = &step->second;
      call.locate = [this, slot](TensorId id) { return transfers_.locate(id, slot, frames_).address; };
    }
    call.events = timing_.events(timer_of(slot, calls.size()));
    for (const auto& [tensor, combine] : plan_.program.kernels[calls.size()].accumulators()) {
      const auto bytes = static_cast<std::size_t>(plan_.program.tensors[tensor].layout().bytes());
      call.clears.push_back({buffers_.address(tensor, slot, 0), bytes / sizeof(std::uint32_t)});
    }
    call.argument.resize(2 + 2 * largest.views.size() + largest.parameters.size() / 2 + 1);
    calls.push_back(std::move(call));
  }
  bind(slot);
}

// A graph costs the host half as much as even one launch. But no branch can run beside a step that splits the graph.
void Frames::choose_launcher() {
  const Options::Launch wanted = plan_.options.launch;
  const auto is_capturable = [&](const auto& step) {
    const StepStage& stage = *plan_.program.kernels[step.first].call()->stage;
    return stage.capturable && stage.cuda;
  };
  const bool uses_graphs =
      !modules_.kernels.empty() && wanted != Options::Launch::streams &&
      (wanted == Options::Launch::graph || plan_.order.streams == 1 || std::ranges::all_of(steps_, is_capturable));
  for (auto& step : steps_) {
    const ExternalCall& call = *plan_.program.kernels[step.first].call();
    if (!call.why_no_cuda.empty())
      warnings_.push_back(
          fmt::format("stage '{}' runs on the CPU, between two copies: {}", call.setup.name, call.why_no_cuda));
    if (!uses_graphs || !is_capturable(step)) continue;
    if (const std::string why = step.second.capture(calls_[0][step.first].locate); !why.empty())
      warnings_.push_back(why + "; it could not be captured into a graph, and is called in each frame");
  }
  launcher_ = (uses_graphs ? make_graph_launcher : make_stream_launcher)(device_, plan_.order, calls_);
}

void Frames::warm_up() {
  buffers_.initialise(compute_stream_.get());
  choose_launcher();
  reset();
  FrameTimes times{std::vector<std::optional<StepTime>>(plan_.step_count())};
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    Frame frame;
    for (const TensorId input : plan_.program.inputs) frame.inputs.push_back(buffers_.twin(input, slot));
    launch(slot, frame);
    finish(slot, times);
  }
  reset();
}

void Frames::launch(std::size_t slot, const Frame& frame) try {
  Slot& own = slots_[slot];
  transfers_.begin(slot);
  if (!frame.inputs.empty()) {
    if (std::exchange(has_reused_inputs_, false)) {
      // Frames in other slots may still be reading this one's inputs.
      device_.cuStreamSynchronize(compute_stream_.get());
      device_.cuStreamSynchronize(download_stream_.get());
    }
    if (CUevent uploaded = transfers_.upload(slot, frame.inputs, upload_stream_.get())) {
      device_.cuStreamWaitEvent(compute_stream_.get(), uploaded, 0U);
    }
  }
  bind(slot);
  launcher_->launch(slot, compute_stream_.get());
  last_ = own.done = own.computed.get();
  device_.cuEventRecord(last_, compute_stream_.get());
  if (CUevent downloaded =
          frame.download ? transfers_.download(slot, frames_, last_, download_stream_.get()) : nullptr) {
    own.done = downloaded;
  }
  if (frame.inputs.empty()) has_reused_inputs_ = true;
  ++frames_;
} catch (...) {
  drain();  // A refused frame's views are the caller's again.
  throw;
}

void Frames::enqueue(std::size_t slot, const std::vector<View>& inputs, const std::vector<View>& outputs,
                     CUstream stream) try {
  device_.cuStreamWaitEvent(stream, last_, 0U);
  transfers_.begin(slot);
  transfers_.take(slot, inputs, outputs, stream);
  bind(slot);
  launcher_->launch(slot, stream);
  transfers_.deliver(slot, frames_, outputs, stream);
  last_ = slots_[slot].done = slots_[slot].computed.get();
  device_.cuEventRecord(last_, stream);
  ++frames_;
} catch (...) {
  // What did reach the stream uses our memory, which must outlast it.
  device_.cuEventRecord.unchecked(slots_[slot].done = slots_[slot].computed.get(), stream);
  throw;
}

/// Writes each kernel's argument for the next frame in a slot, laid out as skeleton.cuh's Arguments.
void Frames::bind(std::size_t slot) {
  for (std::size_t kernel = 0; kernel < calls_[slot].size(); ++kernel) {
    Call& call = calls_[slot][kernel];
    const auto is_bare = [&](const Signature::Argument& view) { return transfers_.has_bare_rows(view.tensor); };
    const LoadedKernel* version = &modules_.kernels[kernel];
    if (std::ranges::any_of(version->signature.views, is_bare)) version = &modules_.for_any_rows[kernel].value();
    if (std::exchange(call.kernel, version) != version) call.has_changed = true;
    auto word = call.argument.begin();
    const auto put = [&](std::uint64_t value) {
      if (std::exchange(*word++, value) != value) call.has_changed = true;
    };
    for (const CUdeviceptr pointer : timing_.argument(timer_of(slot, kernel))) put(pointer);
    for (const auto& [tensor, is_second_plane] : call.kernel->signature.views) {
      const Location location =
          is_second_plane ? transfers_.locate_second_plane(tensor, slot) : transfers_.locate(tensor, slot, frames_);
      put(location.address);
      put(location.pitch);
    }
    const std::vector<std::int64_t>& used = call.kernel->signature.parameters;
    const auto parameter = [&](std::size_t i) -> std::uint64_t {
      return i < used.size() ? plan_.program.parameters[used[i]] : 0;
    };
    for (std::size_t i = 0; i < used.size(); i += 2) put(parameter(i) | parameter(i + 1) << 32U);
  }
}

bool Frames::is_done(std::size_t slot) const { return device_.has_ended(slots_[slot].done); }

void Frames::finish(std::size_t slot, FrameTimes& times) {
  device_.await(slots_[slot].done);
  times.readable = Clock::now();
  transfers_.add_times(slot, timing_, times);
  for (std::size_t kernel = 0; kernel < modules_.kernels.size(); ++kernel) {
    times.steps[plan_.first_kernel_step() + kernel] = timing_.take(timer_of(slot, kernel), times.needs_starts);
  }
}

/// Puts work on the compute stream, after the frames so far and before those to come, wherever they run.
template <class Enqueue>
void Frames::between_frames(CUevent done, Enqueue enqueue) {
  if (last_ != nullptr) device_.cuStreamWaitEvent(compute_stream_.get(), last_, 0U);
  enqueue();
  device_.cuEventRecord(last_ = done, compute_stream_.get());
}

void Frames::stage_table(TensorId tensor, const Array& contents) {
  const auto table = tables_.find(tensor);
  if (table == tables_.end()) return;  // No output needs it.
  device_.await(table->second.uploaded.get());
  copy_rows(contents.view(), plan_.program.tensors[tensor].layout().view(table->second.staged.data()));
}

void Frames::upload_table(TensorId tensor) {
  const auto table = tables_.find(tensor);
  if (table == tables_.end()) return;
  const PinnedMemory& staged = table->second.staged;
  between_frames(table->second.uploaded.get(), [&] {
    device_.cuMemcpyHtoDAsync(buffers_.address(tensor, 0, 0), staged.data(), staged.bytes, compute_stream_.get());
  });
}

void Frames::reset() {
  between_frames(was_reset_.get(), [&] {
    for (TensorId id = 0; id < std::ssize(plan_.program.tensors); ++id) {
      if (const std::optional<std::uint32_t> word = plan_.initial_word(id)) {
        const std::size_t words = plan_.program.tensors[id].layout().bytes() / sizeof *word;
        device_.cuMemsetD32Async(buffers_.address(id, 0, frames_), *word, words, compute_stream_.get());
      }
    }
  });
  for (auto& [kernel, step] : steps_) step.reset();
}

std::size_t Frames::pinned_bytes() const {
  std::size_t bytes = buffers_.pinned_bytes();
  for (const auto& [kernel, step] : steps_) bytes += step.pinned_bytes();
  return bytes;
}

std::string Frames::suspects() const {
  std::set<std::string_view> all;
  std::set<std::string_view> stuck;
  for (std::size_t kernel = 0; kernel < modules_.kernels.size(); ++kernel) {
    all.insert(modules_.kernels[kernel].subject);
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
      if (timing_.is_stuck(timer_of(slot, kernel))) stuck.insert(modules_.kernels[kernel].subject);
    }
  }
  return all.empty() ? "its copies" : fmt::format("{}", fmt::join(stuck.empty() ? all : stuck, " or "));
}

}  // namespace pipeline_runtime::cuda
