// An algorithm that would be slow or contorted as a formula: CUDA functions in a header of stages/primitives, and a
// plain function for the CPU beside them. Both find their operands by the same names, and give the same bytes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "runtime/formula/formula.hpp"
#include "runtime/support/thread_pool.hpp"

namespace pipeline_runtime {

class PrimitiveCall;

struct Primitive {
  enum class Use : std::uint8_t {
    read,
    written,  ///< It holds anything at first.
    cleared,  ///< It is written, and holds zeros at first.
  };
  /// Scratch memory that one back end has no use for takes no room there.
  enum class Needed : std::uint8_t { always, on_gpu, on_cpu };

  struct Operand {
    std::string_view name;
    TensorId tensor = 0;
    Use use = Use::read;
    Needed needed = Needed::always;
    bool is_item = false;  ///< Neighbours of one name form an array of Views, as the levels of a pyramid do.
  };
  /// An f32 or an i32 that is the same for a whole frame, such as a live parameter.
  struct Number {
    std::string_view name;
    Value value;
  };
  struct Constant {
    std::string_view name;
    std::int64_t value = 0;

    bool operator==(const Constant&) const = default;
  };
  /// One kernel, which calls `function(operands)` in every thread.
  struct Launch {
    std::string_view function;
    int threads = 256;
    std::int64_t blocks = 1;
    std::int64_t shared_bytes = 0;  ///< At most 64 KiB.
    bool is_one_wave = false;       ///< It may get fewer blocks: as many as the device holds at once.
  };

  std::string_view name;  ///< Its header is NAME.cuh.
  std::vector<Operand> operands;
  std::vector<Number> numbers;
  std::vector<Constant> constants;
  std::vector<Launch> launches;  ///< Each starts when the one before has ended.
  void (*on_cpu)(const PrimitiveCall&) = nullptr;
  bool is_exact = true;
};

/// A tensor in the host's memory, by the rows of its Layout.
template <class T>
struct HostRows {
  View view;

  T* operator[](std::int64_t row) const { return reinterpret_cast<T*>(row_of(view, row)); }
  [[nodiscard]] std::int64_t rows() const { return static_cast<std::int64_t>(view.rows); }
  /// The elements in a row.
  [[nodiscard]] std::int64_t columns() const { return static_cast<std::int64_t>(view.row_bytes / sizeof(T)); }
};

/// One frame of a primitive on the CPU. It must not allocate.
class PrimitiveCall {
 public:
  PrimitiveCall(const Primitive& primitive, const std::vector<View>& tensors,
                const std::vector<std::uint32_t>& parameters, ThreadPool& pool)
      : primitive_(primitive), tensors_(tensors), parameters_(parameters), pool_(pool) {}

  template <class T>
  [[nodiscard]] HostRows<T> tensor(std::string_view name, std::ptrdiff_t item = 0) const {
    return {tensors_[(&named(primitive_.operands, name))[item].tensor]};
  }
  /// `T` is float or std::int32_t, as the number's formula is.
  template <class T = float>
  [[nodiscard]] T number(std::string_view name) const {
    const auto& numbers = primitive_.numbers;
    const auto found = std::ranges::find(numbers, name, &Primitive::Number::name);
    return found != numbers.end() ? std::bit_cast<T>(parameters_[found->value->number]) : tensor<T>(name)[0][0];
  }
  [[nodiscard]] std::int64_t constant(std::string_view name) const { return named(primitive_.constants, name).value; }

  /// Calls `task(index)` for each index below `count`, on all cores.
  template <class Task>
  void for_each(std::int64_t count, const Task& task) const {
    pool_.for_each(count, [&](std::size_t index, std::size_t /*worker*/) { task(static_cast<std::int64_t>(index)); });
  }

 private:
  template <class Item>
  static const Item& named(const std::vector<Item>& items, std::string_view name) {
    const auto found = std::ranges::find(items, name, &Item::name);
    if (found == items.end()) throw std::logic_error("a primitive asks for an operand that it was not given");
    return *found;
  }

  const Primitive& primitive_;
  const std::vector<View>& tensors_;
  const std::vector<std::uint32_t>& parameters_;
  ThreadPool& pool_;
};

}  // namespace pipeline_runtime
