#pragma once

#include <algorithm>
#include <future>
#include <vector>

#include "podleap/field.hpp"

namespace podleap {

/// Calls `action(number)` on each of `threads`, of which number 0 is this one. No thread outlives
/// the call, so none can take a core from the host.
template <class Action>
void on_threads(Index threads, const Action& action) {
  std::vector<std::future<void>> others;
  others.reserve(threads - 1);
  for (Index number = 1; number < threads; ++number)
    others.push_back(std::async(std::launch::async, action, number));
  action(0);
  for (auto& other : others) other.get();
}

/// How many of `threads` pay for being started, for a job of this many multiply-adds.
inline Index threads_worth_starting(Index threads, double work) {
  constexpr double least_work = 2e6;
  return static_cast<Index>(std::clamp(work / least_work, 1.0, static_cast<double>(threads)));
}

}  // namespace podleap
