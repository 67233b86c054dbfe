#include "platform/cuda/device/annotation.hpp"
#include "platform/cuda/device/launcher.hpp"
#include "platform/cuda/errors.hpp"

namespace pipeline_runtime::cuda {
namespace {

class StreamLauncher final : public Launcher {
 public:
  StreamLauncher(const Device& device, const LaunchOrder& order, Calls& calls)
      : device_(device), order_(order), calls_(calls), fork_(device.new_event(false)), ended_(order.launches.size()) {
    for (int stream = 1; stream < order.streams; ++stream)
      branches_.push_back({device.new_stream(), device.new_event(false)});
    for (const LaunchOrder::Launch& launch : order.launches) {
      for (const std::size_t awaited : launch.waits) ended_[awaited] = device.new_event(false);
    }
  }

  void launch(std::size_t slot, CUstream main) override try {
    if (!branches_.empty()) device_.cuEventRecord(fork_.get(), main);
    for (const Branch& branch : branches_) device_.cuStreamWaitEvent(branch.stream.get(), fork_.get(), 0U);
    for (std::size_t kernel = 0; kernel < ended_.size(); ++kernel) {
      launch_kernel(kernel, calls_[slot][kernel], main);
    }
    for (const Branch& branch : branches_) {
      device_.cuEventRecord(branch.join.get(), branch.stream.get());
      device_.cuStreamWaitEvent(main, branch.join.get(), 0U);
    }
  } catch (...) {
    // Whoever waits for the main stream then frees buffers that the branches may still be using.
    for (const Branch& branch : branches_) device_.cuStreamSynchronize.unchecked(branch.stream.get());
    throw;
  }

 private:
  struct Branch {
    Owned<CUstream> stream;
    Owned<CUevent> join;
  };

  void launch_kernel(std::size_t kernel, Call& call, CUstream main) {
    const Annotation range(call.kernel->subject);
    const LaunchOrder::Launch& launch = order_.launches[kernel];
    CUstream stream = launch.stream == 0 ? main : branches_[launch.stream - 1].stream.get();
    with_subject(call.kernel->subject, [&] {
      for (const std::size_t awaited : launch.waits) device_.cuStreamWaitEvent(stream, ended_[awaited].get(), 0U);
      for (const Call::Clear& clear : call.clears) device_.cuMemsetD32Async(clear.start, 0U, clear.words, stream);
      if (call.events != nullptr) device_.cuEventRecord(call.events->start.get(), stream);
      void* argument = call.argument.data();
      if (call.step != nullptr) call.step->run(call.locate, stream);
      for (const Launch& one : call.kernel->launches)
        device_.cuLaunchKernel(one.function, one.blocks, 1U, 1U, one.threads, 1U, 1U, one.shared_bytes, stream,
                               &argument, nullptr);
      if (call.events != nullptr) device_.cuEventRecord(call.events->end.get(), stream);
      if (ended_[kernel].get() != nullptr) device_.cuEventRecord(ended_[kernel].get(), stream);
    });
  }

  const Device& device_;
  const LaunchOrder& order_;
  Calls& calls_;
  std::vector<Branch> branches_;
  // A wait takes an event as it was last recorded, so all frames can share these.
  Owned<CUevent> fork_;
  std::vector<Owned<CUevent>> ended_;  ///< For the kernels that another stream waits for.
};

}  // namespace

std::unique_ptr<Launcher> make_stream_launcher(const Device& device, const LaunchOrder& order, Calls& calls) {
  return std::make_unique<StreamLauncher>(device, order, calls);
}

}  // namespace pipeline_runtime::cuda
