// Where an engine comes from: the user's file, the cache, or the builder.
#include "platform/infer/tensorrt/tensorrt.hpp"

#include <fmt/core.h>

#include <cstring>

#include "platform/cuda/compile/kernel_cache.hpp"
#include "platform/cuda/device/device.hpp"
#include "platform/infer/onnx_file.hpp"
#include "platform/infer/tensorrt/builder.hpp"
#include "platform/infer/tensorrt/engine.hpp"
#include "platform/infer/tensorrt/library.hpp"
#include "platform/io/file.hpp"

namespace pipeline_runtime::infer {
namespace {

/// Ultralytics' exporter puts a length and that much JSON before the engine.
std::string_view without_metadata(std::string_view bytes) {
  std::uint32_t length = 0;
  if (bytes.size() <= sizeof length) return bytes;
  std::memcpy(&length, bytes.data(), sizeof length);
  const std::string_view metadata = bytes.substr(sizeof length, length);
  const bool is_json = metadata.size() == length && metadata.starts_with('{') && metadata.ends_with('}');
  return is_json ? bytes.substr(sizeof length + length) : bytes;
}

std::string digest_of(std::string_view bytes) {
  return fmt::format("{} bytes, {:016x}\n", bytes.size(), std::hash<std::string_view>()(bytes));
}

/// All that decides an engine. The file's name and date do not.
std::string cache_key(const cuda::Device& device, std::string_view onnx, const OnnxOutline& outline,
                      ModelChoice::Precision precision, const std::vector<Port>& inputs) {
  std::string key = fmt::format("TensorRT {}, sm_{}, {}, {} SMs, {}\n{}", trt::library_version(),
                                cuda::architecture_of_first_device(device), device.name, device.sm_count,
                                precision == ModelChoice::Precision::fp16 ? "fp16" : "fp32", digest_of(onnx));
  for (const std::string& file : outline.weight_files) key += digest_of(io::read_file(file));
  for (const Port& input : inputs) key += input.describe() + "\n";
  return key;
}

}  // namespace

Availability find_tensorrt() {
  try {
    const cuda::Driver driver;  // First, since TensorRT is not to be asked anything without a device.
    return {true, "TensorRT " + trt::library_version()};
  } catch (const Error& missing) {
    return {false, missing.what()};
  }
}

std::shared_ptr<const TensorRtEngine> load_tensorrt_engine(std::string_view bytes, const std::string& path) {
  return trt::deserialise(without_metadata(bytes), path, {});
}

std::shared_ptr<const TensorRtEngine> build_tensorrt_engine(const ModelChoice& choice, const std::vector<Port>& inputs,
                                                            const Logger& log) {
  const cuda::Device device;
  const cuda::Device::Use use(device);
  const std::string onnx = io::read_file(choice.path);
  const OnnxOutline outline = read_onnx_outline(onnx, choice.path);
  const std::string key = cache_key(device, onnx, outline, choice.precision, inputs);
  const cuda::KernelCache cache;
  if (const std::optional<std::string> cached = cache.find(key)) {
    try {
      return trt::deserialise(*cached, choice.path, outline.outputs);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): whatever goes wrong with the cache is a miss
    }
  }
  const std::string built = trt::build(onnx, choice, inputs, log);
  if (!(cache.keep(key, built) && cache.find(key)) && log) {
    log(LogLevel::warning, fmt::format("TensorRT will build '{}' again at each start, since the cache in '{}' cannot "
                                       "keep its engine; make that writable, or give 'model' an .engine file",
                                       choice.path, cache.folder().string())
                               .c_str());
  }
  return trt::deserialise(built, choice.path, outline.outputs);
}

}  // namespace pipeline_runtime::infer
