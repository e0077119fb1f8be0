// Once warm, a rollout and an observation allocate nothing.

#include <cstdlib>
#include <new>
#include <string>

#include "check.hpp"
#include "toy.hpp"

namespace {

long allocations = 0;

void* allocate(std::size_t bytes, std::size_t alignment) {
  ++allocations;
  return std::aligned_alloc(alignment, (bytes / alignment + 1) * alignment);
}

template <class Action>
long allocations_once_warm(const Action& action) {
  for (int n = 0; n < 20; ++n) action();
  const long before = allocations;
  for (int n = 0; n < 20; ++n) action();
  return allocations - before;
}

}  // namespace

void* operator new(std::size_t bytes) { return allocate(bytes, 16); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return allocate(bytes, static_cast<std::size_t>(alignment));
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t, std::align_val_t) noexcept { std::free(memory); }

int main(int /*argc*/, char** argv) {
  for (const std::string name : {"/linear", "/network"}) {
    Toy toy{.first = 0, .rows = 6};
    Model model(argv[1] + name);
    toy.bind(model);
    std::vector<double> history(3 * model.window() * model.modes()), future(3 * 80 * model.modes());
    CHECK(allocations > 0);
    for (const Index steps : {1, 80}) {
      CHECK(allocations_once_warm(
                [&] { model.rollout(history.data(), 1, steps, future.data()); }) == 0);
      CHECK(allocations_once_warm(
                [&] { model.rollout(history.data(), 3, steps, future.data(), 7); }) == 0);
    }
    CHECK(allocations_once_warm([&] { model.project(future.data()); }) == 0);
    CHECK(allocations_once_warm([&] { model.reconstruct(future.data()); }) == 0);

    Coupler coupler(argv[1] + name, MPI_COMM_NULL);
    toy.bind(coupler);
    coupler.set("leap_snapshots", 0);
    double time = 0;
    CHECK(allocations_once_warm([&] {
            toy.set(time += coupler.interval());
            coupler.advance(time);
          }) == 0);
  }
  return failures;
}
