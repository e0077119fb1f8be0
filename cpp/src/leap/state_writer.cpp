#include "leap/state_writer.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace podleap {
namespace {

using Block = StateMap::Block;

constexpr Index surveyed_snapshots = 16;
/// Of a field's range: how far a value may lie outside it, and how much is simply cut off.
constexpr double margin = 0.1, negligible = 1e-4;
/// A total is conserved if it varies by less than these shares of the field's fluctuation and of
/// its size. The second is the round-off of float32.
constexpr double of_fluctuation = 1e-4, of_size = 1e-7;

void add(std::vector<double>& values, const std::vector<double>& more, double factor) {
  for (std::size_t n = 0; n < values.size(); ++n) values[n] += factor * more[n];
}

}  // namespace

std::vector<StateWriter::Piece> StateWriter::pieces() const {
  std::vector<Piece> result;
  for (const auto& [first, count] : state_.field_parts())
    result.push_back({.field = std::ssize(result), .first = first, .end = first + count});
  return result;
}

/// What the modes miss of a stored snapshot.
std::vector<double> StateWriter::detail(Index snapshot) const {
  const auto slab = model_.value().rows->row<double>("library", snapshot, state_);
  std::vector<double> values(slab.size());
  for (const Block& block : state_.fast_blocks()) {
    for (int c = 0; c < block.components; ++c)
      state_.pick(block, c, slab.data(), &values[block.in_slab.at(c)]);
  }
  return values;
}

std::vector<double> StateWriter::stored(Index snapshot) const {
  auto values = detail(snapshot);
  add(values, expand(&coefficients_[snapshot * model_.modes()]), 1);
  return values;
}

std::vector<double> StateWriter::read() const {
  std::vector<double> values;
  state_.read_slab(values, true);
  return values;
}

/// The weighted sum of `integrand(place in the slab)` over each field.
template <class Integrand>
std::vector<double> StateWriter::totals(const Integrand& integrand) const {
  const auto metric = model_.basis().metric();
  std::vector<double> sums(state_.layout().fields.size());
  for (const auto& [field, first, end] : pieces()) {
    double sum = 0;
    for (Index n = first; n < end; ++n) sum += metric[n] * integrand(n);
    sums[field] += sum;
  }
  state_.comm().sum(sums);
  return sums;
}

void StateWriter::widen(std::vector<Range>& ranges, const std::vector<double>& values) const {
  std::vector<double> lows;  // and the highs, negated
  for (const Range& range : ranges) lows.insert(lows.end(), {range.lowest, -range.highest});
  for (const Piece& piece : pieces()) {
    const Index field = piece.field, first = piece.first, end = piece.end;
    double low = lows[2 * field], negated = lows[2 * field + 1];
#pragma omp simd reduction(min : low, negated)
    for (Index n = first; n < end; ++n) {
      low = std::min(low, values[n]);
      negated = std::min(negated, -values[n]);
    }
    lows[2 * field] = low;
    lows[2 * field + 1] = negated;
  }
  state_.comm().minimum(lows);
  for (std::size_t field = 0; field < ranges.size(); ++field)
    ranges[field] = {.lowest = lows[2 * field], .highest = -lows[2 * field + 1]};
}

StateWriter::StateWriter(BoundModel& model, const StateMap& state)
    : model_(model),
      state_(state),
      coefficients_(model.value().stored_coefficients),
      ranges_(state.layout().fields.size()) {
  const auto mean = expand(std::vector<double>(model.modes()).data());
  recorded_totals_ = totals([&](Index n) { return mean[n]; });
  const auto sizes = totals([&](Index n) { return std::abs(mean[n]); });
  std::vector<double> variations(ranges_.size()), fluctuations(ranges_.size());

  const Index snapshots = std::ssize(coefficients_) / model.modes();
  const Index count = std::min(snapshots, surveyed_snapshots);
  for (Index k = 0; k < count; ++k) {
    const Index snapshot = k * (snapshots - 1) / std::max<Index>(count - 1, 1);
    auto values = detail(snapshot);
    const auto missed = totals([&](Index n) { return values[n] * values[n]; });
    recorded_residual_ =
        std::max(recorded_residual_, 2 * std::sqrt(std::reduce(missed.begin(), missed.end())));
    add(values, expand(&coefficients_[snapshot * model.modes()]), 1);
    widen(ranges_, values);
    auto variation = totals([&](Index n) { return values[n] - mean[n]; });
    for (double& one : variation) one = std::abs(one);
    add(variations, variation, 1);
    add(fluctuations, totals([&](Index n) { return std::abs(values[n] - mean[n]); }), 1);
  }
  for (std::size_t field = 0; field < ranges_.size(); ++field) {
    conserved_.push_back(variations[field] <=
                         of_fluctuation * fluctuations[field] +
                             of_size * static_cast<double>(count) * sizes[field]);
  }
}

double StateWriter::imbalance() const {
  const auto values = read();
  const auto found = totals([&](Index n) { return values[n]; });
  const auto volumes = totals([](Index) { return 1.0; });
  double square = 0;
  for (std::size_t field = 0; field < found.size(); ++field) {
    if (conserved_[field] && volumes[field] > 0)
      square += std::pow(found[field] - recorded_totals_[field], 2) / volumes[field];
  }
  return std::sqrt(square);
}

void StateWriter::write_snapshot(Index snapshot) const {
  state_.write_slab(stored(snapshot), true);
}

/// A field of one sign, such as a concentration, keeps it. The polymer has a floor of its own.
std::vector<StateWriter::Range> StateWriter::with_margins(std::vector<Range> ranges) const {
  for (auto field = state_.layout().fields.begin(); auto& [lowest, highest] : ranges) {
    const double width = highest - lowest;
    const double round_off = (field++)->polymer.empty() ? 1e-5 * width : -1e300;
    const bool positive = lowest >= -round_off, negative = highest <= round_off;
    lowest = positive ? std::max(lowest - margin * width, 0.0) : lowest - margin * width;
    highest = negative ? std::min(highest + margin * width, 0.0) : highest + margin * width;
  }
  return ranges;
}

/// How much of the way from `base` to `wanted` stays within the ranges. Unlike clipping, going only
/// part of the way keeps every linear constraint, such as a velocity free of divergence.
double StateWriter::share_within(const std::vector<Range>& ranges, const std::vector<double>& base,
                                 const std::vector<double>& wanted) const {
  double share = 1;
  for (const auto& [field, first, end] : pieces()) {
    const auto [lowest, highest] = ranges[field];
    const double slack = negligible * (highest - lowest) + of_size * std::abs(highest);
    for (Index n = first; n < end; ++n) {
      const double allowed = std::clamp(wanted[n], lowest - slack, highest + slack);
      if (allowed != wanted[n] && std::abs(wanted[n] - base[n]) > slack)
        share = std::min(share, std::max((allowed - base[n]) / (wanted[n] - base[n]), 0.0));
    }
  }
  state_.comm().minimum({&share, 1});
  return share;
}

/// In proportion to each value's size, which keeps signs, and zeros at walls.
void StateWriter::restore_totals(std::vector<double>& values,
                                 const std::vector<double>& wanted) const {
  const auto found = totals([&](Index n) { return values[n]; });
  const auto sizes = totals([&](Index n) { return std::abs(values[n]); });
  for (const auto& [field, first, end] : pieces()) {
    if (!conserved_[field] || sizes[field] == 0) continue;
    const double factor = (wanted[field] - found[field]) / sizes[field];
    for (Index n = first; n < end; ++n) values[n] += factor * std::abs(values[n]);
  }
}

void StateWriter::write_leap(std::span<const double> coefficients, const Decision& leap) const {
  const double *start = coefficients.data(), *end = coefficients.last(model_.modes()).data();
  auto ranges = ranges_;
  auto present = read();
  widen(ranges, present);
  const auto present_totals = totals([&](Index n) { return present[n]; });

  // The way from a stored snapshot to the forecast lies within the modes.
  const double* anchor =
      leap.stored_at_end < 0 ? end : &coefficients_[leap.stored_at_end * model_.modes()];
  auto base = leap.stored_at_end < 0 ? expand(end) : stored(leap.stored_at_end);
  if (leap.stored_at_end >= 0) widen(ranges, base);
  ranges = with_margins(std::move(ranges));
  if (leap.stored_at_start >= 0) {
    add(present, expand(start), -1);
    add(present, detail(leap.stored_at_start), -1);
    add(base, present, 1);
  }
  auto& wanted = present = base;
  add(wanted, expand(end), 1);
  add(wanted, expand(anchor), -1);

  const double share = share_within(ranges, base, wanted);
  for (const auto& [field, first, last] : pieces()) {
    const auto [lowest, highest] = ranges[field];
    for (Index n = first; n < last; ++n)
      base[n] = std::clamp(base[n] + share * (wanted[n] - base[n]), lowest, highest);
  }
  restore_totals(base, present_totals);
  state_.write_slab(base, true);
}

}  // namespace podleap
