#include "platform/cuda/backend.hpp"

#include <fmt/core.h>

#include "platform/cuda/device/frames.hpp"
#include "runtime/tensor/view.hpp"

namespace pipeline_runtime::cuda {
namespace {

/// A guest in its process: every call pushes the primary context, and pops it again.
class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(const Plan& plan) : device_(plan.options.priority == Options::Priority::high) {
    const Device::Use use(device_);
    auto frames = std::make_unique<Frames>(device_, plan);
    in_context(*frames, [&] { frames->warm_up(); });
    frames_ = std::move(frames);
  }

  ~CudaBackend() override {
    try {
      const Device::Use use(device_);
      frames_.reset();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): without the context, nothing can be freed
    }
  }

  [[nodiscard]] Info info() const override {
    return {"cuda", device_.name, frames_->buffers().device_bytes(), frames_->pinned_bytes(), frames_->warnings()};
  }

  View allocate(const Layout& layout) override {
    const Device::Use use(device_);
    return frames_->buffers().lend(layout);
  }

  void pin(void* data, std::size_t bytes) override {
    const Device::Use use(device_);
    frames_->buffers().pin(data, bytes);
  }

  // A kernel that touched memory which the GPU cannot reach would ruin the context for the whole process.
  [[nodiscard]] const char* objection_to(const View& view, Delivery delivery) const override {
    if (view.memory == Memory::pageable && delivery == Delivery::submitted) return nullptr;
    if (view.memory == Memory::pageable) return "is in pageable memory; enqueue takes device or pinned memory";
    if (view.chroma == nullptr && frames_->buffers().is_lent(view)) return nullptr;
    const Device::Use use(device_);
    for (const Plane& plane : Planes(view)) {
      if (!device_.can_reach(plane.view.data, extent_of(plane.view))) {
        return "is not in memory that the GPU can reach, from its first byte to its last";
      }
    }
    return nullptr;
  }

  [[nodiscard]] const char* caution_about(const View& view) const override {
    const bool is_like_orin = device_.is_integrated && !device_.caches_host_memory;
    if (!is_like_orin || view.memory == Memory::pageable || frames_->buffers().is_lent(view)) return nullptr;
    const Device::Use use(device_);
    if (!device_.is_managed(view.data)) return nullptr;
    return "is in managed memory; on this GPU, the process crashes if the CPU touches any managed memory while a frame "
           "is in flight, so use pinned or device memory";
  }

  void enqueue(std::size_t slot, const std::vector<View>& inputs, const std::vector<View>& outputs,
               Stream stream) override {
    in_context(*frames_, [&] { frames_->enqueue(slot, inputs, outputs, stream); });
  }

  void launch(std::size_t slot, const Frame& frame) override {
    in_context(*frames_, [&] { frames_->launch(slot, frame); });
  }

  bool is_done(std::size_t slot) override {
    return in_context(*frames_, [&] { return frames_->is_done(slot); });
  }

  void finish(std::size_t slot, FrameTimes& times) override {
    in_context(*frames_, [&] { frames_->finish(slot, times); });
  }

  [[nodiscard]] const std::vector<View>& outputs(std::size_t slot) const override { return frames_->outputs(slot); }

  std::function<void()> prepare_table(TensorId tensor, const Array& contents) override {
    in_context(*frames_, [&] { frames_->stage_table(tensor, contents); });
    return [this, tensor] { in_context(*frames_, [&] { frames_->upload_table(tensor); }); };
  }

  void reset() override {
    in_context(*frames_, [&] { frames_->reset(); });
  }

 private:
  /// A kernel's fault surfaces in whichever call comes next, so every failure also says what was running.
  template <class Work>
  std::invoke_result_t<Work> in_context(const Frames& frames, Work work) const {
    try {
      const Device::Use use(device_);
      return work();
    } catch (const Error& error) {
      throw Error(fmt::format("{} (while running {})", error.what(), frames.suspects()));
    }
  }

  Device device_;
  std::unique_ptr<Frames> frames_;
};

}  // namespace

Target find_target() { return gpu_target(architecture_of_first_device(Driver())); }

std::unique_ptr<Backend> open_backend(const Plan& plan) { return std::make_unique<CudaBackend>(plan); }

std::size_t fill_cache(const Plan& plan) {
  Compiler compiler(plan.target.architecture, 0);
  const std::vector<CompiledKernel> kernels = compile_kernels(plan, compiler);
  const auto is_cached = [](const CompiledKernel& kernel) { return kernel.cubin.is_cached; };
  if (!compiler.cubin(kOwnKernelsSource).is_cached || !std::ranges::all_of(kernels, is_cached)) {
    throw Error(fmt::format("cannot write the kernel cache in '{}'; set PIPELINE_RUNTIME_CACHE to a writable folder",
                            compiler.cache().folder().string()));
  }
  return std::ranges::count(kernels, FrameRows::aligned, &CompiledKernel::frame_rows);
}

}  // namespace pipeline_runtime::cuda
