#pragma once

#include <algorithm>
#include <future>
#include <vector>

#include "podleap/field.hpp"

namespace podleap {

/// Calls `action(part, first, end)` for up to `threads` even shares of [0, count), one of them on
/// this thread. No thread outlives the call, so none can take a core from the host.
template <class Action>
void share_among(Index threads, Index count, const Action& action) {
  const Index parts = std::clamp<Index>(count, 1, threads);
  const auto run = [&](Index part) {
    action(part, count * part / parts, count * (part + 1) / parts);
  };
  std::vector<std::future<void>> others;
  others.reserve(parts - 1);
  for (Index part = 1; part < parts; ++part)
    others.push_back(std::async(std::launch::async, run, part));
  run(0);
  for (auto& other : others) other.get();
}

/// How many of `threads` pay for being started, for a job of this many multiply-adds.
inline Index threads_worth_starting(Index threads, double work) {
  constexpr double least_work = 2e6;
  return static_cast<Index>(std::clamp(work / least_work, 1.0, static_cast<double>(threads)));
}

}  // namespace podleap
