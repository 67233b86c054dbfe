#include "platform/io/bag/compression.hpp"

#include <fmt/core.h>
#include <zlib.h>

#if HAS_LIBDEFLATE
#include <libdeflate.h>
#endif
#if HAS_LZ4
#include <lz4frame.h>
#endif
#if HAS_ZSTD
#include <zstd.h>
#endif

#include <functional>

#include "platform/io/file.hpp"
#include "runtime/support/words.hpp"

namespace pipeline_runtime::io {
namespace {

struct Unpacked {
  std::size_t taken = 0;
  std::size_t given = 0;
  bool ends_frame = false;
  const char* problem = nullptr;
};
using Unpacker = std::function<Unpacked(std::string_view from, std::span<char> to)>;

/// Empty if this build lacks the method.
Unpacker unpacker_of([[maybe_unused]] const std::string& method) {
#if HAS_ZSTD
  if (method == "zstd") {
    const std::shared_ptr<ZSTD_DCtx> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
    if (!context) throw std::bad_alloc();
    return [context](std::string_view from, std::span<char> to) {
      ZSTD_inBuffer in{from.data(), from.size(), 0};
      ZSTD_outBuffer out{to.data(), to.size(), 0};
      const std::size_t code = ZSTD_decompressStream(context.get(), &out, &in);
      return Unpacked{in.pos, out.pos, code == 0, ZSTD_isError(code) != 0 ? ZSTD_getErrorName(code) : nullptr};
    };
  }
#endif
#if HAS_LZ4
  if (method == "lz4") {
    LZ4F_dctx* created = nullptr;
    if (LZ4F_isError(LZ4F_createDecompressionContext(&created, LZ4F_VERSION)) != 0) throw std::bad_alloc();
    const std::shared_ptr<LZ4F_dctx> context(created, LZ4F_freeDecompressionContext);
    return [context](std::string_view from, std::span<char> to) {
      std::size_t taken = from.size();
      std::size_t given = to.size();
      const std::size_t code = LZ4F_decompress(context.get(), to.data(), &given, from.data(), &taken, nullptr);
      return Unpacked{taken, given, code == 0, LZ4F_isError(code) != 0 ? LZ4F_getErrorName(code) : nullptr};
    };
  }
#endif
  return {};
}

}  // namespace

std::string decompress(const std::string& method, Record packed, std::uint64_t most, bool may_be_cut) {
  const std::string& path = packed.bytes()->path;
  if (method != "zstd" && method != "lz4")
    fail_on(path, fmt::format("is compressed as {} {}; only zstd and lz4 are read", quote(method), packed.place()));
  const Unpacker unpack = unpacker_of(method);
  if (!unpack) {
    fail_on(path,
            fmt::format("is compressed with {0}, and this build has none; install lib{0}-dev and build again", method));
  }
  const std::string all = packed.rest();
  std::string_view from = all;
  constexpr std::uint64_t kUsualRatio = 8;
  // One byte more than may come shows whether more does.
  std::string to(std::min(most, kUsualRatio * all.size()) + 1, '\0');
  std::size_t filled = 0;
  for (bool is_whole = false; !is_whole || !from.empty();) {
    if (filled == to.size()) to.resize(std::min<std::uint64_t>(most + 1, 2 * to.size()));
    const Unpacked step = unpack(from, std::span(to).subspan(filled));
    const bool is_stuck = step.problem != nullptr || step.taken + step.given == 0;
    if (is_stuck && may_be_cut) break;
    if (is_stuck)
      packed.fail_as_damaged(
          fmt::format("{} says: {}", method, step.problem != nullptr ? step.problem : "it ends too soon"));
    from.remove_prefix(step.taken);
    filled += step.given;
    is_whole = step.ends_frame;
    if (filled > most) packed.fail_as_damaged(fmt::format("it unpacks to over {} bytes", most));
  }
  to.resize(filled);
  return to;
}

std::uint32_t add_to_crc(std::uint32_t before, std::string_view bytes) {
  if (bytes.empty()) return before;  // Both libraries start afresh at a null pointer.
#if HAS_LIBDEFLATE
  return libdeflate_crc32(before, bytes.data(), bytes.size());
#else
  return crc32_z(before, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
#endif
}

std::uint32_t join_crcs(std::uint32_t first, std::uint32_t second, std::size_t second_bytes) {
  return crc32_combine(first, second, static_cast<z_off_t>(second_bytes));
}

}  // namespace pipeline_runtime::io
