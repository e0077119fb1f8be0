#pragma once

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "podleap checks for NaN, so it cannot be compiled with fast math."
#endif

#include <cfenv>

namespace podleap {

/// Suspends the host's floating-point traps and rounding mode, then restores them and its flags.
/// A forecast may overflow, and we want to decline it, not end the host.
class QuietArithmetic {
 public:
  QuietArithmetic() {
    std::feholdexcept(&host_);
    std::fesetround(FE_TONEAREST);
  }
  ~QuietArithmetic() { std::fesetenv(&host_); }
  QuietArithmetic(const QuietArithmetic&) = delete;
  QuietArithmetic& operator=(const QuietArithmetic&) = delete;

 private:
  std::fenv_t host_{};
};

template <class Action>
decltype(auto) quietly(const Action& action) {
  const QuietArithmetic quiet;
  return action();
}

}  // namespace podleap
