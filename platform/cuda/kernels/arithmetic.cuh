// The operations of formulas that are no single instruction.
#pragma once

#include "intrinsics.cuh"

template <class T>
DEVICE T least(T a, T b) {
  return a < b ? a : b;
}

template <class T>
DEVICE T greatest(T a, T b) {
  return a > b ? a : b;
}

template <class T>
DEVICE T magnitude(T a) {
  return a < 0 ? -a : a;
}

template <class T>
DEVICE T floor_divide(T a, T b) {
  return a / b - (a % b < 0);
}

template <class T>
DEVICE T floor_remainder(T a, T b) {
  return a % b + (a % b < 0 ? b : 0);
}

/// `a / b`. The hardware's division leaves its fast path for a zero numerator, which every black pixel is.
/// The stand-in for it is small enough never to overflow, so zero times its quotient has the right bytes.
DEVICE f32 divide(f32 a, f32 b) {
  const f32 quotient = (a == 0 ? 0x1p-30f : a) / b;
  return a == 0 ? a * quotient : quotient;
}

/// That fast path alone, with no branch. Quotients by the same number share its first three steps.
DEVICE f32 quick_divide(f32 a, f32 b) {
  const f32 rough = rough_reciprocal(b);
  const f32 reciprocal = fmaf(rough, fmaf(-b, rough, 1), rough);
  const f32 quotient = a * reciprocal;
  return fmaf(reciprocal, fmaf(-b, quotient, a), quotient);
}

/// Whether what `quick_divide` gave is `a / b`: no step underflowed, and an overflow would have left NaN.
DEVICE bool is_quotient(f32 quick, f32 b) {
  return (fabsf(quick) >= 0x1p-32f) & (fabsf(b) >= 0x1p-32f) & (fabsf(b) <= 0x1p32f);
}

/// The bits of `if_set` where the mask has them, and else those of `if_clear`.
DEVICE u32 blend(u32 mask, u32 if_set, u32 if_clear) { return (if_set & mask) | (if_clear & ~mask); }
