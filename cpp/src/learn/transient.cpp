#include "learn/transient.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "norms.hpp"
#include "rom/calibration.hpp"

namespace podleap {
namespace {

/// The mean of some rows and their RMS about it. A smooth window hides that they end in mid-cycle.
std::pair<std::vector<double>, double> mean_and_amplitude(Matrix rows) {
  Matrix window(1, rows.rows);
  for (Index n = 0; n < rows.rows; ++n)
    window(0, n) = 2 *
                   std::pow(std::sin(std::numbers::pi * (static_cast<double>(n) + 0.5) /
                                     static_cast<double>(rows.rows)),
                            2) /
                   static_cast<double>(rows.rows);
  const std::vector<double> mean = (window * rows).values;
  double square = 0;
  for (Index n = 0; n < rows.rows; ++n) square += window(0, n) * squared_distance(mean, rows[n]);
  return {mean, std::sqrt(square)};
}

}  // namespace

bool drifts(const Matrix& record, double tolerance) {
  const Index half = record.rows / 2;
  const auto [early_mean, early] = mean_and_amplitude(record.top(half));
  const auto [late_mean, late] =
      mean_and_amplitude(record.block(record.rows - half, half, 0, record.columns));
  const double change =
      std::hypot(late - early, std::sqrt(squared_distance(early_mean, late_mean)));
  return change * longest_calibrated_leap > tolerance * late * static_cast<double>(half);
}

Index transient_in(const Matrix& record, double tolerance) {
  constexpr Index block = 8, most_compared = 256;
  const Index rows = record.rows, quarter = std::min(rows / 4, most_compared);
  if (quarter < block) return 0;
  // The tail of a transient may be too faint for the distances below, and still spoil a long leap.
  if (quarter >= 3 * block && drifts(record, tolerance) &&
      !drifts(record.block(rows / 2, rows - rows / 2, 0, record.columns), tolerance))
    return rows / 4;
  const Matrix late = record.block(rows - quarter, quarter, 0, record.columns);
  std::vector<double> squares, steps;
  double bends = 0;
  for (Index row = rows - quarter; row < rows; ++row) {
    squares.push_back(squared_norm(record[row]));
    steps.push_back(squared_distance(record[row], record[row - 1]));
    for (Index mode = 0; mode < record.columns; ++mode)
      bends += std::pow(record(row, mode) - 2 * record(row - 1, mode) + record(row - 2, mode), 2);
  }
  // To the path through the late snapshots, since a snapshot may fall between two of them.
  const auto distance_of = [&](Index first) {
    const Matrix products = times_transposed(record.block(first, block, 0, late.columns), late);
    double sum = 0;
    for (Index n = 0; n < block; ++n) {
      double nearest = std::numeric_limits<double>::infinity();
      for (Index other = 1; other < quarter; ++other) {
        const double from = squares[other - 1] - 2 * products(n, other - 1),
                     to = squares[other] - 2 * products(n, other), step = steps[other];
        const double along = std::clamp((from - to + step) / (2 * step + 1e-300), 0.0, 1.0);
        nearest = std::min(nearest, from + along * (to - from) - along * (1 - along) * step);
      }
      sum += nearest + squared_norm(record[first + n]);
    }
    return std::sqrt(std::max(sum, 0.0) / block);
  };
  const double amplitude = mean_and_amplitude(late).second;
  // A chord misses its arc by an eighth of the second difference.
  double usual =
      std::max(tolerance / 10 * amplitude, std::sqrt(bends / static_cast<double>(quarter)) / 8);
  for (Index first = rows - 2 * quarter; first + block <= rows - quarter; first += block)
    usual = std::max(usual, distance_of(first));
  // Until the flow has come back to where it was, a slow cycle cannot be told from a transient.
  if (usual > 1.5 * amplitude) return 0;
  Index transient = 0;
  while (transient + block <= rows / 2 && distance_of(transient) > 1.5 * usual) transient += block;
  return transient;
}

}  // namespace podleap
