#include "state/definite.hpp"

#include <algorithm>
#include <array>
#include <memory>

#include "parallel/failure.hpp"
#include "state/eigenvalues.hpp"

namespace podleap {

void check_definite(const StateMap& state) {
  std::array<double, 2> counts{};
  double &points = counts[0], &degenerate = counts[1];
  // Taking the root has turned a negative eigenvalue of C into zero.
  const auto count = [&](std::span<double> roots) {
    ++points;
    if (std::ranges::min(roots) <= 1e-7 * std::ranges::max(roots)) ++degenerate;
  };
  state.comm().together([&] {
    const auto buffer = std::make_unique_for_overwrite<StateMap::Buffer>();
    for (const StateMap::Block& block : state.blocks()) {
      if (!state.bindings()[block.binding].is_polymer()) continue;
      state.read(block, 0, *buffer);
      change_eigenvalues({.values = buffer->data(),
                          .stride = StateMap::block_points,
                          .components = block.components,
                          .count = block.count},
                         [&](Eigenvalues& eigenvalues) { eigenvalues.change_each(count); });
    }
  });
  state.comm().sum(counts);
  if (2 * degenerate <= points) return;
  refuse("the polymer is not positive definite at ", degenerate, " of ", points,
         " points. Check its variable, and that its components are in the order xx, xy, yy, zz, "
         "xz, yz.");
}

}  // namespace podleap
