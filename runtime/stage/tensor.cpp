#include "runtime/stage/tensor.hpp"

#include "runtime/program/program.hpp"

namespace pipeline_runtime {

Value Tensor::operator()(const Index& at) const { return load_from(id, *this, at); }

std::function<Value(const Index&)> Tensor::in_order_as(const Shape& other) const {
  return [this, other](const Index& at) {
    // Axes that both shapes end with need no arithmetic, so their loads stay vectors.
    Index source(rank());
    auto axis = std::ssize(source) - 1;
    auto last = std::ssize(other) - 1;
    for (; axis > 0 && last > 0 && shape[axis] == other[last]; --axis, --last) source[axis] = at[last];
    Value flat = 0;
    for (std::int64_t i = 0; i <= last; ++i) flat = flat * other[i] + at[i];
    for (; axis >= 0; flat = flat / shape[axis--]) source[axis] = flat % shape[axis];
    return (*this)(source);
  };
}

Value Tensor::is_valid(const Value& element) const {
  return is_depth() ? element > 0 && is_finite(element) : is_number(element);
}

}  // namespace pipeline_runtime
