#pragma once

// How each Precision multiplies and adds. For kernels.cpp, under its rule.

#include "simd/kernels.hpp"
#include "simd/vector.hpp"

namespace podleap::simd {

using Integers = int __attribute__((vector_size(sizeof(Vector))));

/// The weights or inputs that one lane holds: a float, or a pair.
using Pair [[gnu::may_alias]] = unsigned;
using Half [[gnu::may_alias]] = unsigned short;

// The instructions are written out: the other AVX-512 kernels must run without these extensions,
// and with AVX2 GCC would regroup the sums.
// NOLINTBEGIN(portability-no-assembler)

[[gnu::always_inline]] static inline Integers add_products(Integers sum, Bits a, Bits b) {
#ifdef __AVX512F__
  asm("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#elif defined(__AVX2__)
  Integers products;
  asm("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0" : "+x"(sum), "=x"(products) : "x"(a), "x"(b));
#else
  const auto upper = [](Bits pairs) { return __builtin_bit_cast(Integers, pairs) >> 16; };
  sum += upper(a) * upper(b) + upper(a << 16) * upper(b << 16);
#endif
  return sum;
}

[[gnu::always_inline]] static inline Vector add_products(Vector sum, Bits a, Bits b) {
#ifdef __AVX512F__
  asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#else
  const auto upper = [](Bits pairs) { return __builtin_bit_cast(Vector, pairs & 0xFFFF0000); };
  sum += upper(a) * upper(b);
  sum += upper(a << 16) * upper(b << 16);
#endif
  return sum;
}

// NOLINTEND(portability-no-assembler)

/// To the nearest, and ties to even.
template <Precision P>
[[gnu::always_inline]] static inline Half rounded(float value) {
  if constexpr (P == Precision::int16) {
    return __builtin_bit_cast(unsigned, value + 0x1.8p23F);
  } else {
    const auto bits = __builtin_bit_cast(unsigned, value);
    return (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  }
}

}  // namespace podleap::simd
