#pragma once

// How much each field and point counts in a model.

#include <span>
#include <vector>

#include "fields/layout.hpp"
#include "mpi/communicator.hpp"
#include "mpi/slab.hpp"

namespace podleap {

/// Gives the groups equal variance, or the factor 1 to a single one. Both arguments have a value
/// for each group: the weighted sums of the variance and of the squared mean.
std::vector<double> group_factors(std::span<const double> variances,
                                  std::span<const double> mean_squares);

/// The RMS norm of a snapshot about the mean, with a floor for a steady flow, which varies only by
/// round-off.
double fluctuation_of(double variance, double mean_square);

/// Collective. With these w, the anomaly is the fourth root of the sum of (w (x - mean)^2)^2.
/// `parts` says where each field lies in `weights` and `variance`.
std::vector<float> anomaly_weights(const Layout& layout, std::span<const Slab::Run> parts,
                                   std::span<const double> weights,
                                   std::span<const double> variance, double fluctuation,
                                   const Communicator& comm);

}  // namespace podleap
