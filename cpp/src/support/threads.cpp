#include "support/threads.hpp"

#include <unistd.h>

#include <atomic>
#include <exception>
#include <thread>
#include <utility>
#include <vector>

#include "support/floating_point.hpp"

namespace podleap {

struct Crew::Helpers {
  const pid_t process = getpid();
  std::vector<std::thread> threads;
  /// Counts the jobs, and wakes the threads.
  std::atomic<unsigned> round = 0;
  std::atomic<bool> dismissed = false;
  std::atomic<Index> unclaimed = 0, unfinished = 0;
  const std::function<void(Index)>* action = nullptr;
  std::vector<std::exception_ptr> failures;

  void work() {
    for (Index left = unclaimed; left > 0;) {
      if (!unclaimed.compare_exchange_weak(left, left - 1)) continue;
      try {
        (*action)(left - 1);
      } catch (...) {
        failures[left - 1] = std::current_exception();
      }
      --unfinished;
      left = unclaimed;
    }
  }

  void serve() {
    const FloatingPointGuard quiet;
    for (unsigned seen = round; !dismissed; seen = round) {
      work();
      round.wait(seen);
    }
  }

  void wake() {
    ++round;
    round.notify_all();
  }
};

Crew::Crew() = default;

Crew::~Crew() {
  if (!helpers_) return;
  if (helpers_->process != getpid()) {  // A fork has the handles of threads that it does not have.
    [[maybe_unused]] const Helpers* abandoned = helpers_.release();
    return;
  }
  helpers_->dismissed = true;
  helpers_->wake();
  for (std::thread& thread : helpers_->threads) thread.join();
}

void Crew::share(Index parts, const std::function<void(Index)>& action) {
  if (!helpers_) helpers_ = std::make_unique<Helpers>();
  Helpers& helpers = *helpers_;
  while (std::ssize(helpers.threads) < parts - 1)
    helpers.threads.emplace_back([&helpers] { helpers.serve(); });
  helpers.action = &action;
  helpers.failures.assign(parts, nullptr);
  helpers.unfinished = parts;
  helpers.unclaimed = parts;
  helpers.wake();
  helpers.work();
  while (helpers.unfinished > 0) std::this_thread::yield();
  for (const std::exception_ptr& failure : helpers.failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace podleap
