#include "platform/cuda/compile/compiler.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nvrtc.h>

#include <unordered_map>
#include <utility>

#include "platform/cuda/codegen/primitives.hpp"
#include "platform/cuda/errors.hpp"
#include "platform/cuda/headers.hpp"
#include "platform/cuda/shared_library.hpp"
#include "runtime/support/thread_pool.hpp"

namespace pipeline_runtime::cuda {

namespace {

/// A kernel that spills more is unlikely to fit the next number of registers, so that try is saved.
constexpr std::size_t kLargeSpill = 512;

/// The bytes whose spill costs less than another try would, in time to compile and in warps.
std::size_t harmless_spill(int threads, bool is_long, bool is_for_jetson) {
  // No spill has been timed on a Jetson, so there one is accepted only to save a slow try.
  if (threads == kThreadsPerSm[0]) return is_for_jetson ? 0 : 8;
  if (!is_long) return is_for_jetson ? 0 : 192;
  return threads == kThreadsPerSm[1] ? 192 : kLargeSpill;
}

/// The text of each header that a source includes, directly or not.
std::string included_by(std::string text) {
  const std::size_t own = text.size();
  std::array<bool, kHeaderNames.size()> is_included{};
  for (std::size_t searched = 0; searched < text.size();) {
    const std::size_t start = std::exchange(searched, text.size());
    for (std::size_t header = 0; header < is_included.size(); ++header) {
      if (is_included[header] ||
          text.find(fmt::format("#include \"{}\"", kHeaderNames[header]), start) == std::string::npos)
        continue;
      is_included[header] = true;
      text += kHeaderTexts[header];
    }
  }
  return text.substr(own);
}

}  // namespace

struct Compiler::Nvrtc {
  explicit Nvrtc(int driver_version) : library(open_library(names_for(driver_version))) {
    if (library == nullptr) {
      throw Error(
          "it is not in the kernel cache, and NVRTC (libnvrtc.so.12 or .13) did not load; install the CUDA "
          "Toolkit, or ship a cache filled with --compile");
    }
  }

  static std::vector<std::string> names_for(int driver_version) {
    std::vector<std::string> names;
    for (const int major : {13, 12}) {
      if (driver_version != 0 && driver_version < major * 1000) continue;
      for (const char* folder : {"", "/usr/local/cuda/lib64/"})
        names.push_back(fmt::format("{}libnvrtc.so.{}", folder, major));
    }
    return names;
  }

  /// Zeros if it does not say.
  static std::pair<int, int> version_of(void* library) {
    void* ask = library != nullptr ? dlsym(library, "nvrtcVersion") : nullptr;
    std::pair version{0, 0};
    if (ask != nullptr) reinterpret_cast<decltype(&nvrtcVersion)>(ask)(&version.first, &version.second);
    return version;
  }

  template <class Pointer>
  [[nodiscard]] Pointer find(const char* name) const {
    void* address = dlsym(library, name);
    if (address == nullptr) throw Error(fmt::format("NVRTC lacks {}", name));
    return reinterpret_cast<Pointer>(address);
  }

#define PIPELINE_RUNTIME_FIND(function) find<decltype(&::function)>(#function)
#define PIPELINE_RUNTIME_CALL(function, ...) check(PIPELINE_RUNTIME_FIND(function)(__VA_ARGS__), #function)

  void check(nvrtcResult result, const char* call) const {
    if (result != NVRTC_SUCCESS)
      throw Error(fmt::format("{} failed with {}", call, PIPELINE_RUNTIME_FIND(nvrtcGetErrorString)(result)));
  }

  struct Compiled {
    std::string cubin;
    std::size_t spilled_bytes = 0;
  };

  [[nodiscard]] Compiled compile(const std::string& source, const std::vector<std::string>& options) const {
    const auto destroy = PIPELINE_RUNTIME_FIND(nvrtcDestroyProgram);
    nvrtcProgram program = nullptr;
    PIPELINE_RUNTIME_CALL(nvrtcCreateProgram, &program, source.c_str(), "kernel.cu",
                          static_cast<int>(kHeaderNames.size()), kHeaderTexts.data(), kHeaderNames.data());
    const std::unique_ptr<nvrtcProgram, decltype(destroy)> owner(&program, destroy);

    std::vector<const char*> flags;
    flags.reserve(options.size());
    for (const std::string& option : options) flags.push_back(option.c_str());
    // What comes from NVRTC's own cache comes without the warning that it spills.
    if (version_of(library) >= std::pair{12, 9}) flags.push_back("--no-cache");
    const nvrtcResult result =
        PIPELINE_RUNTIME_FIND(nvrtcCompileProgram)(program, static_cast<int>(flags.size()), flags.data());
    std::size_t size = 0;
    PIPELINE_RUNTIME_CALL(nvrtcGetProgramLogSize, program, &size);
    std::string log(size + 1, '\0');
    PIPELINE_RUNTIME_CALL(nvrtcGetProgramLog, program, log.data());
    if (result != NVRTC_SUCCESS) {
      throw Error(fmt::format("nvrtcCompileProgram failed with {}: {}",
                              PIPELINE_RUNTIME_FIND(nvrtcGetErrorString)(result), log.c_str()));
    }
    PIPELINE_RUNTIME_CALL(nvrtcGetCUBINSize, program, &size);
    std::string cubin(size, '\0');
    PIPELINE_RUNTIME_CALL(nvrtcGetCUBIN, program, cubin.data());
    // As in "Registers are spilled to local memory in function 'f', 20 bytes spill stores, 24 bytes spill loads".
    const std::size_t spills = log.find(" bytes spill stores");
    return {std::move(cubin), spills == std::string::npos ? 0 : std::stoul(log.substr(log.rfind(' ', spills - 1)))};
  }

#undef PIPELINE_RUNTIME_CALL
#undef PIPELINE_RUNTIME_FIND

  void* library;
};

// Contracting a multiply and an add would change bytes. Denormals, division and square roots are IEEE's by default.
Compiler::Compiler(int architecture, int driver_version)
    : driver_version_(driver_version),
      is_for_jetson_(gpu_target(architecture).name != kH100.name),
      options_{fmt::format("--gpu-architecture=sm_{}", architecture), "--std=c++17", "--fmad=false",
               "--ptxas-options=--warn-on-spills"} {}

Compiler::~Compiler() = default;

std::string Compiler::nvrtc_found(int driver_version) {
  const auto [major, minor] = Nvrtc::version_of(open_library(Nvrtc::names_for(driver_version)));
  return major == 0 ? "no NVRTC" : fmt::format("NVRTC {}.{}", major, minor);
}

const Compiler::Nvrtc& Compiler::nvrtc() {
  const std::lock_guard lock(loading_);
  if (!nvrtc_) nvrtc_ = std::make_unique<Nvrtc>(driver_version_);
  return *nvrtc_;
}

std::string Compiler::key_of(const std::string& source, int registers) const {
  return fmt::format("// {} {}\n{}\n{}\n// End of source\n", fmt::join(options_, " "), threads_per_sm(registers),
                     included_by(source), source);
}

Compiler::Cubin Compiler::cubin(const std::string& source, int registers) {
  std::optional<std::string> cached = cache_.find(key_of(source, registers));
  return cached ? Cubin{std::move(*cached), true} : recompile(source, registers);
}

// Given all registers, the compiler hoists every load to the top, and then few warps fit on an SM. So a kernel must
// leave room for many threads, and gets more registers only if it spills too much.
Compiler::Cubin Compiler::recompile(const std::string& source, int registers) {
  Cubin cubin;
  std::size_t least_spilled = SIZE_MAX;
  bool skips_next = false;
  for (const int threads : kThreadsPerSm) {
    if (std::exchange(skips_next, false) && threads != kThreadsPerSm.back()) continue;
    if (threads > threads_per_sm(registers)) continue;
    std::vector<std::string> options = options_;
    options.push_back(fmt::format("-DTHREADS_PER_SM={}", threads));
    Nvrtc::Compiled compiled = nvrtc().compile(source, options);
    if (compiled.spilled_bytes < least_spilled) cubin.bytes = std::move(compiled.cubin);
    least_spilled = std::min(least_spilled, compiled.spilled_bytes);
    if (least_spilled <= harmless_spill(threads, is_long(source), is_for_jetson_)) break;
    skips_next = compiled.spilled_bytes > kLargeSpill;
  }
  cubin.is_cached = cache_.keep(key_of(source, registers), cubin.bytes);
  return cubin;
}

std::string subject_of(const Kernel& kernel, const Program& program) {
  const std::vector<std::string> stages = program.stage_names(kernel);
  return fmt::format("stage{} '{}'", stages.size() == 1 ? "" : "s", fmt::join(stages, "', '"));
}

std::vector<CompiledKernel> compile_kernels(const Plan& plan, Compiler& compiler) {
  const Program& program = plan.program;
  std::vector<CompiledKernel> kernels;
  for (std::size_t index = 0; index < program.kernels.size(); ++index) {
    const Kernel& kernel = program.kernels[index];
    if (const Primitive* primitive = kernel.primitive()) {
      for (GeneratedKernel& launch : generate(*primitive, program)) kernels.push_back({std::move(launch), index});
    }
    if (kernel.formula() == nullptr) continue;
    kernels.push_back({{}, index});
    const auto is_callers = [&](TensorId id) {
      return is_bare(program.tensors[id], FrameRows::any) && !kernel.accumulators().contains(id);
    };
    if (plan.options.rows == Options::Rows::any &&
        (std::ranges::any_of(kernel.reads(), is_callers) || std::ranges::any_of(kernel.writes(), is_callers))) {
      kernels.push_back({{}, index, FrameRows::any});
    }
  }
  ThreadPool pool(std::min(ThreadPool::available_cores(), kernels.size()));
  pool.for_each(kernels.size(), [&](std::size_t i, std::size_t /*worker*/) {
    CompiledKernel& one = kernels[i];
    if (!one.source.empty()) return;
    const Kernel& kernel = program.kernels[one.kernel];
    Schedule schedule = plan.schedules[one.kernel].value();
    if (one.frame_rows == FrameRows::any) schedule = for_any_rows(schedule, *kernel.formula(), program, plan.target);
    static_cast<GeneratedKernel&>(one) = generate(kernel, schedule, program, one.frame_rows);
  });

  std::unordered_map<std::string_view, std::size_t> first_with;
  for (std::size_t i = 0; i < kernels.size(); ++i) first_with.try_emplace(kernels[i].source, i);
  pool.for_each(kernels.size(), [&](std::size_t i, std::size_t /*worker*/) {
    CompiledKernel& one = kernels[i];
    if (first_with.at(one.source) != i) return;
    with_subject(subject_of(program.kernels[one.kernel], program),
                 [&] { one.cubin = compiler.cubin(one.source, one.registers); });
  });
  for (CompiledKernel& kernel : kernels) kernel.cubin = kernels[first_with.at(kernel.source)].cubin;
  return kernels;
}

}  // namespace pipeline_runtime::cuda
