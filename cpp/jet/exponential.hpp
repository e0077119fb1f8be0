#pragma once

#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

namespace jet {

/// 1 + x/First (1 + x/(First + 1) (...)), up to the divisor Last.
template <int First, int Last, class Real>
[[gnu::always_inline]] inline Real exponential_series(Real x) {
  if constexpr (First > Last) {
    return 1;
  } else {
    return 1 + x * (Real(1) / First) * exponential_series<First + 1, Last>(x);
  }
}

/// exp(x) to round-off, in a form that the compiler vectorises. Out of range it gives a NaN.
template <class Real>
[[gnu::always_inline]] inline Real exponential(Real x) {
  constexpr bool single = sizeof(Real) == 4;
  using Bits = std::conditional_t<single, std::uint32_t, std::uint64_t>;
  using Limits = std::numeric_limits<Real>;
  constexpr int mantissa = Limits::digits - 1;
  constexpr Real limit = Real(0.69) * (Limits::max_exponent - 2);
  // Adding this rounds to an integer, and leaves that integer, biased, in the lowest bits.
  constexpr Real rounder = Real(Bits{3} << (mantissa - 1)) + (Limits::max_exponent - 1);
  // ln 2 in two parts, the first so short that its multiples are exact.
  constexpr Real ln2_high = 0.693359375;
  constexpr Real ln2_low = static_cast<Real>(std::numbers::ln2_v<long double> - ln2_high);

  const Real rounded = x * std::numbers::log2e_v<Real> + rounder;
  const Real doublings = rounded - rounder;
  const Real rest = (x - doublings * ln2_high) - doublings * ln2_low;
  const Real power = __builtin_bit_cast(Real, __builtin_bit_cast(Bits, rounded) << mantissa);
  const Real result = power * exponential_series<1, single ? 7 : 13>(rest);
  return x * x < limit * limit ? result : Limits::quiet_NaN();
}

}  // namespace jet
