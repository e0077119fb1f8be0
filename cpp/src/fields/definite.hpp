#pragma once

#include <vector>

#include "fields/eigenvalues.hpp"
#include "fields/state_map.hpp"

namespace podleap {

/// Collects the smallest eigenvalue of the polymer's root at many points.
class SmallestEigenvalues {
 public:
  /// It spoils the tensors.
  void add(const Tensors& roots);
  /// From a slab of the reduced vector.
  template <class Real>
  void add(const StateMap& state, const std::vector<Real>& slab);

  /// Collective. A value just below them all, but for outliers. A solver may lose definiteness here
  /// and there, but this throws if it is lost at most points, as when components are mixed up.
  [[nodiscard]] double checked_floor(const Communicator& comm) const;
  /// Collective.
  [[nodiscard]] double smallest(const Communicator& comm) const;

 private:
  static constexpr int per_octave = 16, octaves = 64;
  /// By the logarithm of the eigenvalue. The first bin counts those that are not positive.
  std::vector<double> counts_ = std::vector<double>(Index{per_octave} * octaves);
  double smallest_ = largest_value;
};

}  // namespace podleap
