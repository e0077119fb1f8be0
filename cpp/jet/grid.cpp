#include "grid.hpp"

#include <algorithm>
#include <functional>
#include <string>
#include <utility>

#include "podleap/error.hpp"

namespace jet {

Axis::Axis(std::vector<double> faces, bool periodic)
    : faces_(std::move(faces)), periodic_(periodic) {
  if (cells() < 1 || std::ranges::adjacent_find(faces_, std::greater_equal()) != faces_.end()) {
    throw podleap::Error("an axis of the jet needs at least 2 faces, in increasing order.");
  }
}

double Axis::width(int i) const {
  const int inside = periodic_ ? (i % cells() + cells()) % cells() : std::clamp(i, 0, cells() - 1);
  return faces_[inside + 1] - faces_[inside];
}

Slab slab_of(const Axis& x, int rank, int ranks) {
  if (x.cells() / ranks < halo) {
    throw podleap::Error("the jet has " + std::to_string(x.cells()) +
                         " cells along x, too few for " + std::to_string(ranks) +
                         " ranks. Use at most " + std::to_string(x.cells() / halo) + ".");
  }
  const auto edge = [&](long r) { return static_cast<int>(r * x.cells() / ranks); };
  return {.first = edge(rank),
          .cells = edge(rank + 1) - edge(rank),
          .is_first = rank == 0,
          .is_last = rank == ranks - 1};
}

}  // namespace jet
