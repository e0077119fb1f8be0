// From what a Learner holds to a model like any other.

#include <algorithm>
#include <cmath>

#include "fields/definite.hpp"
#include "learn/learner.hpp"
#include "learn/scaling.hpp"
#include "rom/memory_rows.hpp"
#include "rom/model_folder.hpp"

namespace podleap {
namespace {

using Rows = std::vector<std::vector<float>>;

/// Collective. Leaves in `snapshots` what the modes miss of each, and returns their coefficients.
Matrix take_out_modes(const StateMap& state, const std::vector<double>& metric,
                      const std::vector<double>& mean, const Rows& modes, Rows& snapshots) {
  const Index count = std::ssize(snapshots);
  const auto with_both = [&](const auto& action) {
    for_each_panel(
        snapshots, {.first = 0, .count = std::ssize(mean)}, [&](Index first, Matrix& centred) {
          for (Index row = 0; row < count; ++row)
            std::transform(centred[row].begin(), centred[row].end(), &mean[first],
                           centred[row].begin(), std::minus());
          for_each_panel(modes, {.first = first, .count = centred.columns},
                         [&](Index, const Matrix& shapes) { action(first, centred, shapes); });
        });
  };
  Matrix coefficients(count, std::ssize(modes));
  with_both([&](Index first, Matrix& centred, const Matrix& shapes) {
    for (Index row = 0; row < count; ++row)
      std::transform(centred[row].begin(), centred[row].end(), &metric[first], centred[row].begin(),
                     std::multiplies());
    std::ranges::transform(coefficients.values, times_transposed(centred, shapes).values,
                           coefficients.values.begin(), std::plus());
  });
  state.comm().sum(coefficients.values);
  state.comm().broadcast(coefficients.values.data(), coefficients.values.size() * sizeof(double));
  with_both([&](Index first, Matrix& centred, const Matrix& shapes) {
    const Matrix held = coefficients * shapes;
    for (Index row = 0; row < count; ++row)
      std::ranges::transform(centred[row], held[row], &snapshots[row][first], std::minus());
  });
  return coefficients;
}

}  // namespace

ReducedModel Learner::assemble(const StateMap& state, const Options& options, Fit fit) {
  const Communicator& comm = state.comm();
  pod_.follow(state);
  stored_.follow(state);
  const Index rows = pod_.merged(), first_number = seen_ - snapshots();
  Rows library;
  std::vector<Index> library_rows;
  SmallestEigenvalues eigenvalues;
  comm.together([&] {
    for (std::size_t n = 0; n < stored_numbers_.size(); ++n) {
      if (stored_numbers_[n] < first_number || stored_numbers_[n] >= first_number + rows) continue;
      library_rows.push_back(stored_numbers_[n] - first_number);
      eigenvalues.add(state, library.emplace_back(stored_.rows[n]));
    }
  });

  std::string shared;
  comm.on_root([&] {
    const auto& record = pod_.record();
    Layout layout = state.layout();
    for (std::size_t field = 0; const Index group : state.layout().group_numbers()) {
      FieldLayout& scaled = layout.fields[field++];
      scaled.scale = record.group_factors[group] * std::sqrt(scaled.multiplicity());
    }
    Json manifest = layout.to_manifest();
    std::vector<double> errors = fit.linear.errors, singular_values = record.singular_values;
    for (double& error : errors) error = std::min(error, 1e30);
    singular_values.resize(fit.series.modes());
    const Json candidate{
        {"name", "linear"}, {"window", fit.linear.section.at("window")}, {"errors", errors}};
    manifest.update(
        {{"interval", options.interval},
         {"forecast_only", ""},
         {"forecaster", fit.linear.section},
         {"calibration", fit.calibration},
         {"selection",
          {{"reason", "It was learnt as the solver ran."},
           {"candidates", Json::array({candidate})},
           {"chosen", 0}}},
         {"cost", {{"snapshots", rows}, {"fit_seconds", 0}}},
         {"pod", {{"singular_values", singular_values}, {"total_energy", record.total_energy}}},
         {"spans", Json::array({{0, fit.series.runs()[0].held_out, rows}})},
         {"library_rows", library_rows}});
    shared = Json{manifest, record.singular_values, fit.fluctuation}.dump();
  });
  comm.broadcast(shared);
  Json parts = Json::parse(shared);
  parts[0]["polymer_floor"] = eigenvalues.checked_floor(comm);
  ReducedModel model = described_model(parts[0], "the learnt model");
  model.learnt_manifest = parts[0].dump();
  const Index count = model.forecaster.modes;

  const auto weights = state.weights(1);
  const auto field_parts = state.field_parts();
  std::vector<double> metric = weights, variance = pod_.cut_off();
  for (std::size_t field = 0; const Slab::Run& part : field_parts) {
    for (const double scale = model.layout.fields[field++].scale;
         double& value : std::span(metric).subspan(part.first, part.count))
      value *= scale * scale;
  }
  for (double& value : variance) value /= static_cast<double>(rows);
  std::vector<float> residual_variance(variance.begin(), variance.end());
  for (Index mode = std::ssize(pod_.modes()) - 1; mode >= 0; --mode) {
    const double mode_variance =
        std::pow(parts[1][mode].get<double>(), 2) / static_cast<double>(rows);
    for (std::size_t n = 0; const double value : pod_.modes()[mode])
      variance[n++] += mode_variance * value * value;
    if (mode == count) residual_variance.assign(variance.begin(), variance.end());
  }

  Rows modes;
  comm.together([&] { modes.assign(pod_.modes().begin(), pod_.modes().begin() + count); });
  model.stored_coefficients = take_out_modes(state, metric, pod_.mean(), modes, library).values;
  auto held = std::make_shared<MemoryRows>();
  held->add<double>("mean", {pod_.mean()}, state);
  held->add<double>("weights", {weights}, state);
  held->add<float>("variance", {{variance.begin(), variance.end()}}, state);
  held->add<float>("residual_variance", {residual_variance}, state);
  held->add<float>("anomaly_weights",
                   {anomaly_weights(model.layout, field_parts, weights, variance, parts[2], comm)},
                   state);
  held->add("modes", std::move(modes), state);
  held->add("library", std::move(library), state);
  model.basis = model.identity = held->fingerprint("modes", state);
  model.rows = std::move(held);
  model.forecaster.parameters = std::move(fit.linear.parameters);
  model.series = std::move(fit.series);
  model.energies = std::move(fit.energies);
  return model;
}

}  // namespace podleap
