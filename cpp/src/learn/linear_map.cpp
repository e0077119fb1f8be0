#include "learn/linear_map.hpp"

#include <algorithm>
#include <cmath>

#include "norms.hpp"

namespace podleap {
namespace {

/// A pair that starts a distance d from the latest errs by this times d^2 / extent, since the map
/// is not linear. So old pairs fade out by themselves, and the depth hardly matters.
constexpr double curvature = 0.1;

double norm(std::span<const double> values) { return std::sqrt(squared_norm(values)); }

/// The changes of the step and of the start from the latest pair to each other, then its own step.
Matrix differences(const Matrix& starts, const Matrix& results) {
  const Index last = starts.rows - 1;
  Matrix rows(2 * last + 1, starts.columns);
  for (Index n = 0; n < starts.columns; ++n) rows(2 * last, n) = results(last, n) - starts(last, n);
  for (Index pair = 0; pair < last; ++pair) {
    for (Index n = 0; n < starts.columns; ++n) {
      rows(pair, n) = results(pair, n) - starts(pair, n) - rows(2 * last, n);
      rows(last + pair, n) = starts(pair, n) - starts(last, n);
    }
  }
  return in_own_basis(std::move(rows));
}

}  // namespace

LinearMap::LinearMap(const Matrix& starts, const Matrix& results, double extent, double round_off) {
  const Index pairs = starts.rows - 1;
  const Matrix all = differences(starts, results);
  const Matrix start_changes = all.block(pairs, pairs, 0, all.columns),
               step = all.block(2 * pairs, 1, 0, all.columns);
  Matrix step_changes = result_changes_ = all.top(pairs);
  std::ranges::transform(step_changes.values, start_changes.values, result_changes_.values.begin(),
                         std::plus());

  // Only those combinations of the pairs count in which the step changes by more than their error.
  std::vector<double> errors(pairs);
  for (Index pair = 0; pair < pairs; ++pair) {
    errors[pair] = curvature * squared_norm(start_changes[pair]) / extent + round_off;
    amplification_ = std::max(
        amplification_, norm(start_changes[pair]) / (norm(step_changes[pair]) + errors[pair]));
    for (double& value : step_changes[pair]) value /= errors[pair];
  }
  const SingularValues fit(std::move(step_changes));
  const Index rank = std::ranges::count_if(fit.values, [](double value) { return value > 1; });
  Matrix combinations(rank, pairs);
  for (Index k = 0; k < rank; ++k) {
    for (Index pair = 0; pair < pairs; ++pair)
      combinations(k, pair) = fit.left(pair, k) / (fit.values[k] * errors[pair]);
  }
  // Moving the state by a row of `moves` changes its step by that row of `steps`.
  const Matrix steps = fit.right.top(rank), moves = combinations * start_changes;
  const Matrix explained = times_transposed(step, steps);
  unexplained_ = std::sqrt(squared_distance(step.values, (explained * steps).values));
  whole_ = (explained * combinations).values;
  if (rank == 0) return;
  amplification_ = std::max(
      amplification_, std::sqrt(SymmetricEigen(times_transposed(moves, moves)).values.front()));

  // The multipliers are harmonic Ritz values, and their uncertainty is the Ritz pair's residual.
  const Eigen inverse(times_transposed(moves, steps));
  const Matrix shares = solve_left(inverse.vectors, explained),
               weights = inverse.vectors * combinations;
  const Matrix shapes = inverse.vectors * moves, effects = inverse.vectors * steps;
  for (Index k = 0; k < rank; ++k) {
    const Index other = inverse.values[k].imag() == 0 ? k : k + 1;
    const double complex = other == k ? 0 : 1;
    const std::complex<double> rate = 1.0 / inverse.values[k];
    double square = 0, miss = 0;
    for (Index n = 0; n < shapes.columns; ++n) {
      const std::complex shape(shapes(k, n), complex * shapes(other, n));
      square += std::norm(shape);
      miss += std::norm(std::complex(effects(k, n), complex * effects(other, n)) - rate * shape);
    }
    const double first = shares(0, k), second = complex * shares(0, other);
    Motion& motion = motions_.emplace_back(
        Motion{.multiplier = {1 + rate.real(), std::abs(rate.imag())},
               .uncertainty = std::sqrt(miss / square),
               .size = std::hypot(first, second) * std::sqrt(square) / (1 + complex),
               .weights = std::vector<double>(pairs)});
    for (Index pair = 0; pair < pairs; ++pair)
      motion.weights[pair] = first * weights(k, pair) + second * weights(other, pair);
    k = other;
  }
}

double LinearMap::length_of(const std::vector<double>& weights) const {
  Matrix row(1, std::ssize(weights));
  row.values = weights;
  return norm((row * result_changes_).values);
}

}  // namespace podleap
