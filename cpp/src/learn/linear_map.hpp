#pragma once

#include <complex>
#include <vector>

#include "support/matrix.hpp"

namespace podleap {

/// The solver's map over one interval, as far as a linear fit to some pairs of states shows it.
/// Its fixed point is that of Anderson's method.
class LinearMap {
 public:
  /// A part of the way to the fixed point that evolves on its own.
  struct Motion {
    /// The factor by which it changes in an interval, and how uncertain that is.
    std::complex<double> multiplier;
    double uncertainty;
    /// How far it holds the state from the fixed point.
    double size;
    /// The same as a weight for each earlier result, less the latest one.
    std::vector<double> weights;

    [[nodiscard]] bool grows() const { return std::abs(multiplier) - 1 > uncertainty; }
    /// Whether it turns faster than it grows or decays.
    [[nodiscard]] bool oscillates() const {
      return multiplier.imag() > std::abs(1 - std::abs(multiplier));
    }
  };

  /// Row i of `results` is one interval after row i of `starts`, and the last pair is the latest.
  /// `extent` is the distance over which the map is taken to bend, and `round_off` that of a state.
  LinearMap(const Matrix& starts, const Matrix& results, double extent, double round_off);

  [[nodiscard]] const std::vector<Motion>& motions() const { return motions_; }
  /// The norm of the latest step that the fit does not explain.
  [[nodiscard]] double unexplained() const { return unexplained_; }
  /// The largest ratio of a distance from the fixed point to the step that it causes.
  [[nodiscard]] double amplification() const { return amplification_; }
  /// The weights of the way from the fixed point to the latest result.
  [[nodiscard]] const std::vector<double>& from_fixed_point() const { return whole_; }
  [[nodiscard]] double length_of(const std::vector<double>& weights) const;

 private:
  Matrix result_changes_;
  std::vector<Motion> motions_;
  std::vector<double> whole_;
  double unexplained_ = 0, amplification_ = 1;
};

}  // namespace podleap
