#pragma once

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "podleap checks for NaN, so it cannot be compiled with fast math."
#endif

#include <cfenv>

namespace podleap {

/// Suspends the host's floating-point traps and rounding mode, then restores them and its flags.
/// A forecast may overflow, and we want to decline it, not end the host.
class FloatingPointGuard {
 public:
  FloatingPointGuard() {
    std::feholdexcept(&host_);
    std::fesetround(FE_TONEAREST);
  }
  ~FloatingPointGuard() { std::fesetenv(&host_); }
  FloatingPointGuard(const FloatingPointGuard&) = delete;
  FloatingPointGuard& operator=(const FloatingPointGuard&) = delete;

 private:
  std::fenv_t host_{};
};

template <class Action>
decltype(auto) quietly(const Action& action) {
  const FloatingPointGuard quiet;
  return action();
}

}  // namespace podleap
