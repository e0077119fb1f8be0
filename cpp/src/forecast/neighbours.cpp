#include "forecast/neighbours.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

namespace podleap {
namespace {

/// The kernel falls to 1/e^2 at the fourth neighbour. On a thin attractor that leaves a handful of
/// choices. In many dimensions all distances are alike, so it spreads over the most it may.
constexpr Index width_neighbour = 4, most_neighbours = 48;
constexpr Index tile = 32;
constexpr int balancing_passes = 100;
constexpr float excluded = std::numeric_limits<float>::infinity();

}  // namespace

Neighbours::Neighbours(std::span<const float> features, std::vector<Index> rows, Index too_close)
    : rows_(std::move(rows)),
      too_close_(too_close),
      width_(std::ssize(features) / std::ssize(rows_)),
      columns_((std::ssize(rows_) / tile + 1) * tile * width_) {
  const Index states = std::ssize(rows_);
  for (Index state = 0; state < states; ++state) {
    for (Index n = 0; n < width_; ++n)
      columns_[(state / tile * width_ + n) * tile + state % tile] = features[state * width_ + n];
  }
  for (Index state = 0; state < states; ++state) {
    measure(features.subspan(state * width_, width_), rows_[state]);
    reaches_.push_back(reach());
  }
  balance(features);
}

/// Fills `distances_`.
void Neighbours::measure(std::span<const float> features, Index own_row) {
  const Index states = std::ssize(rows_);
  distances_.clear();
  for (const float* column = columns_.data(); std::ssize(distances_) < states;) {
    std::array<float, tile> sums{};
    for (const float value : features) {
#pragma omp simd
      for (Index n = 0; n < tile; ++n) sums[n] += (column[n] - value) * (column[n] - value);
      column += tile;
    }
    distances_.insert(distances_.end(), sums.begin(), sums.end());
  }
  distances_.resize(states);
  if (own_row < 0) return;
  const Index first = std::ranges::lower_bound(rows_, own_row - too_close_) - rows_.begin();
  const Index end = std::ranges::upper_bound(rows_, own_row + too_close_) - rows_.begin();
  if (end - first < states) std::fill_n(distances_.begin() + first, end - first, excluded);
}

Neighbours::Reach Neighbours::reach() {
  const Index choices = std::ssize(distances_) - std::ranges::count(distances_, excluded);
  nearest_.resize(std::min(most_neighbours, choices));
  std::ranges::partial_sort_copy(distances_, nearest_);
  // Features are of order one, and a periodic flow may repeat its states to the last bit.
  constexpr float round_off = 1e-10F;
  return {.width = nearest_[std::min(width_neighbour, choices) - 1] / 2 + round_off,
          .radius = nearest_.back()};
}

/// Fills `links_`. Each state's own kernel counts too, or an outlier would be nobody's neighbour.
void Neighbours::link(const Reach& own) {
  const auto kernel = [](float distance, const Reach& reach) {
    return distance <= reach.radius ? std::exp(-static_cast<double>(distance / reach.width)) : 0.0;
  };
  links_.clear();
  for (Index state = 0; state < std::ssize(rows_); ++state) {
    const float distance = distances_[state];
    if (distance > own.radius && distance > reaches_[state].radius) continue;
    links_.push_back(
        {.state = state, .weight = kernel(distance, own) + kernel(distance, reaches_[state])});
  }
}

/// Sinkhorn's iteration: scales the columns until they add up to 1, as the rows do.
void Neighbours::balance(std::span<const float> features) {
  std::vector<std::vector<Link>> kernel;
  for (Index state = 0; state < std::ssize(rows_); ++state) {
    measure(features.subspan(state * width_, width_), rows_[state]);
    link(reaches_[state]);
    // Repeated states all tie. Their weights are then equal, and a sample of them will do.
    const Index stride = std::ssize(links_) / (8 * most_neighbours) + 1;
    auto& row = kernel.emplace_back();
    for (Index n = state % stride; n < std::ssize(links_); n += stride) row.push_back(links_[n]);
  }
  scalings_.assign(rows_.size(), 1);
  std::vector<double> visits;
  for (int pass = 0; pass < balancing_passes; ++pass) {
    visits.assign(rows_.size(), 0);
    for (const auto& row : kernel) {
      double total = 0;
      for (const Link& one : row) total += one.weight * scalings_[one.state];
      const double inverse = 1 / total;
      for (const Link& one : row) visits[one.state] += one.weight * inverse;
    }
    for (std::size_t state = 0; state < visits.size(); ++state) {
      if (visits[state] > 0) scalings_[state] = 1 / visits[state];
    }
  }
}

Index Neighbours::draw(std::span<const float> features, Index own_row, double chance) {
  measure(features, own_row);
  link(reach());
  double total = 0;
  for (Link& one : links_) one.weight = total += one.weight * scalings_[one.state];
  const auto drawn = std::ranges::upper_bound(links_, chance * total, {}, &Link::weight);
  return rows_[(drawn == links_.end() ? links_.back() : *drawn).state];
}

}  // namespace podleap
