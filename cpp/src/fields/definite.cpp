#include "fields/definite.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

namespace podleap {

void SmallestEigenvalues::add(const Tensors& roots) {
  const auto count = [&](std::span<double> eigenvalues) {
    const auto [lowest, highest] = std::ranges::minmax(eigenvalues);
    smallest_ = std::min(smallest_, lowest);
    // Taking the root has turned a negative eigenvalue of C into zero.
    const double bin =
        lowest > 1e-7 * highest ? per_octave * (std::log2(lowest) + 0.5 * octaves) : 0;
    ++counts_[static_cast<Index>(std::clamp(bin, 0.0, per_octave * octaves - 1.0))];
  };
  change_eigenvalues(roots, [&](Eigenvalues& eigenvalues) { eigenvalues.change_each(count); });
}

template <class Real>
void SmallestEigenvalues::add(const StateMap& state, const std::vector<Real>& slab) {
  const auto buffer = std::make_unique_for_overwrite<StateMap::Buffer>();
  for (const StateMap::Block& block : state.blocks()) {
    if (!state.bindings()[block.binding].is_polymer()) continue;
    state.pick(block, slab.data(), *buffer);
    add({.values = buffer->data(),
         .stride = StateMap::block_points,
         .components = block.components,
         .count = block.count});
  }
}

template void SmallestEigenvalues::add(const StateMap&, const std::vector<float>&);
template void SmallestEigenvalues::add(const StateMap&, const std::vector<double>&);

double SmallestEigenvalues::smallest(const Communicator& comm) const {
  double everywhere = smallest_;
  comm.minimum({&everywhere, 1});
  return everywhere;
}

double SmallestEigenvalues::checked_floor(const Communicator& comm) const {
  constexpr double outliers = 1e-3;
  std::vector<double> up_to = counts_;
  comm.sum(up_to);
  std::partial_sum(up_to.begin(), up_to.end(), up_to.begin());
  if (2 * up_to.front() > up_to.back()) {
    refuse("the polymer is not positive definite at ", up_to.front(), " of ", up_to.back(),
           " points. Check its variable, and that its components are in the order xx, xy, yy, zz, "
           "xz, yz.");
  }
  if (up_to.back() == 0) return 0;
  const auto bin = std::ranges::lower_bound(up_to, outliers * up_to.back()) - up_to.begin();
  const double quantile = std::exp2(static_cast<double>(bin) / per_octave - 0.5 * octaves);
  return std::max(0.95 * smallest(comm), 0.5 * quantile);
}

}  // namespace podleap
