// A tensor as a stage sees it: something to load from in a formula.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "runtime/formula/formula.hpp"
#include "runtime/tensor/list.hpp"
#include "runtime/tensor/spec.hpp"

namespace pipeline_runtime {

struct Tensor : Spec {
  TensorId id = 0;
  std::string name;
  std::shared_ptr<const ListSpec> list;  ///< Null unless it is one.

  /// The element at an index, of which any further axes are ignored. Outside the tensor it is some element, never a
  /// fault.
  Value operator()(const Index& at) const;
  /// The same elements in the same order, in another shape. The tensor must outlive this.
  [[nodiscard]] std::function<Value(const Index&)> in_order_as(const Shape& other) const;
  /// Whether an element is neither NaN nor invalid depth.
  [[nodiscard]] Value is_valid(const Value& element) const;
  /// What stands for no value: NaN in a float, else 0.
  [[nodiscard]] Value invalid() const { return is_float(type) ? Value(kNaN) : Value(0); }
};

}  // namespace pipeline_runtime
