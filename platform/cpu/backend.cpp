#include "platform/cpu/backend.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <utility>
#include <variant>

#include "platform/cpu/compiler/compile.hpp"
#include "platform/cpu/tiling.hpp"
#include "runtime/plan/pattern.hpp"
#include "runtime/run/step_runner.hpp"
#include "runtime/support/thread_pool.hpp"
#include "runtime/tensor/view.hpp"

namespace pipeline_runtime::cpu {
namespace {

/// Zeros, which take no memory until they are touched.
class Buffer {
 public:
  explicit Buffer(std::int64_t bytes)
      : block_(std::calloc(ceil_div(bytes, sizeof(Line)) + 1, sizeof(Line)), std::free) {
    if (!block_) throw std::bad_alloc();
  }
  std::byte* data() {
    return static_cast<std::byte*>(block_.get()) + -reinterpret_cast<std::uintptr_t>(block_.get()) % sizeof(Line);
  }

 private:
  std::unique_ptr<void, void (*)(void*)> block_;
};

std::vector<Bytecode> compile_cases(const Formula& formula, const Program& program) {
  std::vector<Bytecode> cases;
  for (const Formula& one : split_into_cases(formula)) cases.push_back(compile(one, program));
  return cases;
}

struct CompiledKernel {
  CompiledKernel(const Kernel& kernel, const Program& program, std::size_t workers)
      : case_axis(case_axis_of(*kernel.formula())),
        cases(compile_cases(*kernel.formula(), program)),
        tiles(cases, static_cast<std::int64_t>(workers)),
        accumulators(kernel.accumulators()) {}

  std::optional<int> case_axis;
  std::vector<Bytecode> cases;
  Tiling tiles;
  std::map<TensorId, Combine> accumulators;
};

/// A kernel that reads only parameters, so that its results last until one of those changes.
struct CompiledMaps {
  CompiledKernel kernel;
  std::map<std::int64_t, std::uint32_t> parameters;  ///< As they were when it last ran.
};

std::int64_t bytes_that_fit(const Plan& plan) {
  const std::int64_t needed = plan.arena.total_bytes(plan.options.in_flight);
  require_memory(plan, needed, std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE));
  return needed;
}

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const Plan& plan)
      : plan_(plan),
        program_(plan.program),
        pool_(ThreadPool::available_cores()),
        machines_(pool_.workers()),
        arena_(bytes_that_fit(plan)),
        slots_(plan.options.in_flight) {
    touch_pages();
    for (TensorId id = 0; id < std::ssize(program_.tensors); ++id) {
      tensors_.push_back(program_.tensors[id].layout().view(arena_.data() + plan.offset_of(id, 0, 0)));
      if (const Array* samples = plan.constant_samples(id)) copy_rows(samples->view(), tensors_.back());
    }
    for (const Kernel& kernel : program_.kernels) {
      if (kernel.call() != nullptr) {
        kernels_.emplace_back(StepRunner(*kernel.call(), program_, Memory::pageable));
      } else if (kernel.primitive() != nullptr) {
        kernels_.emplace_back(kernel.primitive());
      } else {
        kernels_.emplace_back(CompiledKernel(kernel, program_, pool_.workers()));
      }
    }
    for (const Formula& formula : program_.maps) {
      maps_.push_back({CompiledKernel(Kernel{formula}, program_, pool_.workers())});
      for (const std::int64_t used : parameters_of(formula)) maps_.back().parameters[used] = program_.parameters[used];
    }
    for (Machine& machine : machines_) prepare(machine);
    for (const CompiledMaps& maps : maps_) run(maps.kernel);
    for (std::size_t index = 0; index < slots_.size(); ++index) {
      slots_[index].times.steps.resize(plan.step_count());
      for (const TensorId id : program_.outputs) slots_[index].outputs.push_back(own_view(id, index));
    }
    // Only a user's code has anything to warm up.
    if (std::ranges::any_of(program_.kernels, [](const Kernel& kernel) { return kernel.call() != nullptr; })) {
      compute(0, {});
    }
    reset_state();
  }

  [[nodiscard]] Info info() const override {
    return {"cpu", fmt::format("CPU, {} thread{}", pool_.workers(), pool_.workers() == 1 ? "" : "s"),
            static_cast<std::size_t>(plan_.arena.total_bytes(plan_.options.in_flight))};
  }

  View allocate(const Layout& layout) override {
    return layout.view(lent_.emplace_back(layout.bytes()).data(), Memory::pinned);
  }

  void pin(void* /*data*/, std::size_t /*bytes*/) override {}

  [[nodiscard]] const char* objection_to(const View& view, Delivery /*delivery*/) const override {
    return view.memory == Memory::device ? "is in device memory, and the pipeline runs on the CPU" : nullptr;
  }

  void launch(std::size_t slot, const Frame& frame) override { compute(slot, frame.inputs); }

  void enqueue(std::size_t slot, const std::vector<View>& inputs, const std::vector<View>& outputs,
               Stream /*stream*/) override {
    compute(slot, inputs);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const TensorId id = program_.outputs[i];
      slots_[slot].times.steps[plan_.first_download_step() + i] =
          timed([&] { copy_samples(tensors_[id], outputs[i], program_.tensors[id].spec.type); });
    }
  }

  bool is_done(std::size_t /*slot*/) override { return true; }
  void finish(std::size_t slot, FrameTimes& times) override { times = slots_[slot].times; }
  [[nodiscard]] const std::vector<View>& outputs(std::size_t slot) const override { return slots_[slot].outputs; }

  std::function<void()> prepare_table(TensorId tensor, const Array& contents) override {
    return [this, tensor, contents] { copy_rows(contents.view(), own_view(tensor, 0)); };
  }

  void reset() override { reset_state(); }

 private:
  struct Slot {
    FrameTimes times;
    std::vector<View> outputs;
  };

  View own_view(TensorId id, std::size_t slot) {
    return program_.tensors[id].layout().view(arena_.data() + plan_.offset_of(id, slot, 0), Memory::pinned);
  }

  /// So that no frame waits for them. The inputs' are left out, since a caller's frames may be read in place.
  void touch_pages() {
    std::memset(arena_.data(), 0, plan_.arena.total_bytes(/*frames_in_flight=*/0));
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
      for (const TensorId id : program_.outputs)
        std::memset(own_view(id, slot).data, 0, program_.tensors[id].layout().bytes());
    }
  }

  void compute(std::size_t slot, const std::vector<View>& inputs) {
    std::vector<std::optional<StepTime>>& steps = slots_[slot].times.steps;
    std::fill(steps.begin(), steps.end(), std::nullopt);
    for (TensorId id = 0; id < std::ssize(tensors_); ++id) {
      if (program_.tensors[id].role != Role::input)
        tensors_[id].data = arena_.data() + plan_.offset_of(id, slot, frames_);
    }
    for (std::size_t i = 0; i < program_.inputs.size(); ++i) {
      steps[i] = take_input(program_.inputs[i], inputs.empty() ? tensors_[program_.inputs[i]] : inputs[i], slot);
    }
    for (CompiledMaps& maps : maps_) bring_up_to_date(maps);
    for (std::size_t i = 0; i < kernels_.size(); ++i) {
      steps[plan_.first_kernel_step() + i] =
          timed([&] { std::visit([this](auto& kernel) { this->run(kernel); }, kernels_[i]); });
    }
    slots_[slot].times.readable = Clock::now();
    ++frames_;
  }

  void bring_up_to_date(CompiledMaps& maps) {
    bool is_stale = false;
    for (auto& [index, bits] : maps.parameters)
      is_stale |= std::exchange(bits, program_.parameters[index]) != program_.parameters[index];
    if (is_stale) run(maps.kernel);
  }

  void reset_state() {
    for (TensorId id = 0; id < std::ssize(tensors_); ++id) {
      if (const std::optional<std::uint32_t> word = plan_.initial_word(id)) {
        std::fill_n(reinterpret_cast<std::uint32_t*>(arena_.data() + plan_.offset_of(id, 0, frames_)),
                    program_.tensors[id].layout().bytes() / sizeof *word, *word);
      }
    }
    for (auto& kernel : kernels_) {
      if (auto* step = std::get_if<StepRunner>(&kernel)) step->reset();
    }
  }

  void prepare(Machine& machine) {
    machine.tensors = tensors_;
    machine.parameters = program_.parameters;
    machine.accumulators.resize(tensors_.size());
    for (const CompiledMaps& maps : maps_) machine.reserve(maps.kernel.cases[0], maps.kernel.tiles.width());
    for (const auto& each : kernels_) {
      const auto* kernel = std::get_if<CompiledKernel>(&each);
      if (kernel == nullptr) continue;
      for (const Bytecode& code : kernel->cases) machine.reserve(code, kernel->tiles.width());
      for (const auto& [id, combine] : kernel->accumulators) {
        const std::int64_t slots = program_.tensors[id].slots();
        if (slots <= kMaxPrivateSlots) machine.accumulators[id].resize(slots);
      }
    }
  }

  template <class Work>
  StepTime timed(Work work) {
    const Clock::time_point start = Clock::now();
    work();
    return {microseconds(start - opened_), microseconds(Clock::now() - start)};
  }

  /// Reads the caller's memory in place where it may, and otherwise copies it.
  std::optional<StepTime> take_input(TensorId id, View given, std::size_t slot) {
    const TensorEntry& input = program_.tensors[id];
    const bool is_aligned =
        (reinterpret_cast<std::uintptr_t>(given.data) | given.pitch) % size_of(input.spec.type) == 0;
    const View own = own_view(id, slot);
    const bool is_usable =
        is_aligned && is_plain(given, input.spec.type) && !input.is_output && !input.is_dense && !input.list;
    const bool stays = given.data == own.data || (given.memory == Memory::pinned && is_usable);
    tensors_[id] = stays && !input.list ? given : own;
    return stays ? std::nullopt : std::optional(timed([&] { copy_samples(given, own, input.spec.type); }));
  }

  void run(StepRunner& step) {
    step.run([&](TensorId id) { return tensors_[id].data; }, nullptr);
  }

  void clear(TensorId id) { std::memset(tensors_[id].data, 0, tensors_[id].rows * tensors_[id].pitch); }

  void run(const Primitive* primitive) {
    for (const Primitive::Operand& operand : primitive->operands) {
      if (operand.use == Primitive::Use::cleared) clear(operand.tensor);
    }
    primitive->on_cpu(PrimitiveCall(*primitive, tensors_, program_.parameters, pool_));
  }

  void run(const CompiledKernel& kernel) {
    for (const auto& [id, combine] : kernel.accumulators) clear(id);
    pool_.for_each(kernel.tiles.count(), [&](std::size_t index, std::size_t worker) {
      const Tile tile = kernel.tiles[static_cast<std::int64_t>(index)];
      machines_[worker].run(kernel.cases[kernel.case_axis ? tile.first[*kernel.case_axis] : 0], tile);
    });
    for (const auto& [id, combine] : kernel.accumulators) merge_private_copies(id, combine);
  }

  /// Leaves the copies at zero for the next frame.
  void merge_private_copies(TensorId id, Combine combine) {
    const Type type = program_.tensors[id].spec.type;
    for (std::size_t slot = 0; slot < machines_[0].accumulators[id].size(); ++slot) {
      std::int64_t total = 0;
      double real = 0;
      for (Machine& machine : machines_) {
        const std::int64_t part = std::exchange(machine.accumulators[id][slot], 0);
        if (type == Type::f32) {
          real += std::bit_cast<double>(part);
        } else {
          total = combine == Combine::add ? total + part : std::max(total, part);
        }
      }
      if (type == Type::f32) static_cast<float*>(tensors_[id].data)[slot] = static_cast<float>(real);
      if (type == Type::u32) static_cast<std::uint32_t*>(tensors_[id].data)[slot] = static_cast<std::uint32_t>(total);
      if (type == Type::i64) static_cast<std::int64_t*>(tensors_[id].data)[slot] = total;
    }
  }

  const Plan& plan_;
  const Program& program_;
  ThreadPool pool_;
  std::vector<Machine> machines_;
  Buffer arena_;
  std::deque<Buffer> lent_;
  std::vector<View> tensors_;  ///< Where each is for the frame being run.
  std::vector<std::variant<CompiledKernel, const Primitive*, StepRunner>> kernels_;
  std::vector<CompiledMaps> maps_;
  std::vector<Slot> slots_;
  std::uint64_t frames_ = 0;
  Clock::time_point opened_ = Clock::now();
};

}  // namespace

std::unique_ptr<Backend> open_backend(const Plan& plan) {
  if (const std::string why = missing_cpu_body(plan.program); !why.empty()) throw ConfigError(why);
  return std::make_unique<CpuBackend>(plan);
}

}  // namespace pipeline_runtime::cpu
