#pragma once

#include <algorithm>
#include <functional>
#include <memory>

#include "podleap/field.hpp"

namespace podleap {

/// Threads that help their owner, and end with it. Between jobs they sleep, and take no core from
/// the host. Waking one takes a third of the time of starting one.
class Crew {
 public:
  Crew();
  ~Crew();
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  /// Calls `action(part)` once for each part, on up to as many threads. This one takes any part
  /// that no other has begun.
  template <class Action>
  void run(Index parts, const Action& action) {
    parts == 1 ? action(0) : share(parts, std::cref(action));
  }

 private:
  struct Helpers;
  void share(Index parts, const std::function<void(Index)>& action);

  std::unique_ptr<Helpers> helpers_;
};

/// How many of `threads` pay for being woken, for a job of this many multiply-adds.
inline Index threads_worth_waking(Index threads, double work) {
  constexpr double least_work = 1e6;
  return static_cast<Index>(std::clamp(work / least_work, 1.0, static_cast<double>(threads)));
}

}  // namespace podleap
