#include "leap/settler.hpp"

#include <algorithm>
#include <limits>

#include "fields/definite.hpp"
#include "store/table.hpp"

namespace podleap {
namespace {

/// A field that is nowhere negative, such as a concentration, stays so. It keeps its total too,
/// since a steady state may depend on that.
void keep_signs(const StateMap& state, const std::vector<double>& before,
                std::vector<double>& after) {
  const auto parts = state.field_parts();
  const auto weights = state.weights(1);
  Matrix sums(std::ssize(parts),
              3);  // negative values before; the positive and negative totals after
  for (Index field = 0; field < sums.rows; ++field) {
    for (Index n = parts[field].first; n < parts[field].first + parts[field].count; ++n) {
      sums(field, 0) += before[n] < 0 ? 1 : 0;
      sums(field, after[n] < 0 ? 2 : 1) += weights[n] * after[n];
    }
  }
  state.comm().sum(sums.values);
  for (Index field = 0; field < sums.rows; ++field) {
    if (!state.layout().fields[field].polymer.empty() || sums(field, 0) > 0 || sums(field, 2) == 0)
      continue;
    const double factor = std::max(1 + sums(field, 2) / (sums(field, 1) + 1e-300), 0.0);
    for (double& value : std::span(after).subspan(parts[field].first, parts[field].count))
      value = factor * std::max(value, 0.0);
  }
}

}  // namespace

void Settler::observe(const StateMap& state, const std::vector<double>* sample) {
  sample_ = sample;
  if (sample != nullptr) sums_ = sketch_.of(state, *sample);
  epsilon_ = state.has_single_precision() ? std::numeric_limits<float>::epsilon()
                                          : std::numeric_limits<double>::epsilon();
}

Decision Settler::decide(const Settings& settings, Index room, Index stops_passed) {
  using enum SteadySearch::Step;
  const auto step = search_.decide({.tolerance = settings.tolerance.value_or(steady_tolerance),
                                    .depth = settings.depth,
                                    .epsilon = epsilon_,
                                    .may_leap = room > 0,
                                    .stops_passed = stops_passed},
                                   sample_ == nullptr ? nullptr : &sums_);
  const auto decided = [&](EventKind kind, const Reason& reason) {
    return Decision{.kind = kind,
                    .reason = reason,
                    .distance = search_.distance(),
                    .on_probation = step == leap,
                    .trusted = true};
  };
  switch (step) {
    case oscillating:
      return decided(EventKind::observe, {"oscillating"});
    case unchanged:
      return decided(EventKind::observe, unchanged_fields());
    case round_off:
      return decided(EventKind::observe,
                     {"round_off", ". Raise the tolerance, or hold the fields in float64"});
    case leap:
      return decided(EventKind::leap, {"towards_steady"});
    case keep:
      return decided(EventKind::commit, {"no_worse"});
    case undo:
      return decided(EventKind::rollback, {"worse"});
    case settled:
      return decided(EventKind::settled, {"settled"});
    default:
      return decided(EventKind::observe, {"watching"});
  }
}

std::vector<double> Settler::combined(const StateMap& state) const {
  // As many weights as there are earlier samples, of which the search may use only the latest.
  std::vector<double> weights(samples_.rows.size() - 1);
  if (state.comm().is_root()) std::ranges::copy_backward(search_.weights(), weights.end());
  state.comm().broadcast(weights.data(), weights.size() * sizeof(double));
  const std::vector<double>& latest = samples_.rows.back();
  std::vector<double> change(latest.size());
  for (std::size_t row = 0; row < weights.size(); ++row) {
    const std::vector<double>& earlier = samples_.rows[row];
    for (std::size_t n = 0; n < change.size(); ++n)
      change[n] += weights[row] * (earlier[n] - latest[n]);
  }
  std::ranges::transform(change, latest, change.begin(), std::plus());
  return change;
}

void Settler::carry_out(const StateMap& state, const Settings& settings, const Decision& decision) {
  samples_.follow(state);
  if (auto& rows = samples_.rows; sample_ != nullptr) {
    const Index surplus = std::ssize(rows) - settings.depth;
    if (surplus > 0) std::ranges::rotate(rows, rows.begin() + surplus);
    rows.resize(std::min(std::ssize(rows), settings.depth) + 1);
    rows.back() = *sample_;
  }
  const bool leaps = decision.kind == EventKind::leap;
  if (leaps) {
    std::vector<double> values = combined(state);
    keep_signs(state, *sample_, values);
    SmallestEigenvalues eigenvalues;
    eigenvalues.add(state, *sample_);
    state.write_slab(values, false, eigenvalues.smallest(state.comm()) / 2);
    // The solver steps from what the fields hold, which is rounded and made valid.
    state.read_slab(values);
    sums_ = sketch_.of(state, values);
  }
  if (state.comm().is_root()) search_.confirm(leaps ? &sums_ : nullptr);
}

Json Settler::save(const StateMap& state, FolderWriter& folder) const {
  samples_.save("steady_samples", state, folder);
  write_table(folder, "steady_sketches", search_.table(), state.comm());
  return search_.save();
}

Settler Settler::restore(const StateMap& state, const Json& section, const Folder& folder) {
  Settler settler;
  settler.samples_.load("steady_samples", state, folder);
  state.comm().on_root([&] {
    const Matrix table = read_table(folder, "steady_sketches");
    if (table.rows > 2 * std::ssize(settler.samples_.rows))
      refuse("the checkpoint lacks its samples.");
    settler.search_.restore(section, table);
  });
  return settler;
}

}  // namespace podleap
