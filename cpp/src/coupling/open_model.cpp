#include "coupling/open_model.hpp"

#include <algorithm>
#include <cmath>

#include "forecast/native.hpp"
#include "forecast/torchscript.hpp"
#include "parallel/failure.hpp"
#include "parallel/json.hpp"

namespace podleap {
namespace {

constexpr double largest_coefficient = 1e30;

ForecasterSection forecaster_of(const Folder& folder) {
  folder.expect_kind("model");
  try {
    return ForecasterSection(folder.manifest().at("forecaster"));
  } catch (const Json::exception& error) {
    refuse("the manifest of ", folder.path(), " is incomplete: ", error.what());
  }
}

}  // namespace

OpenModel::OpenModel(const std::filesystem::path& path, StateMap& state, Engine engine)
    : state_(state),
      folder_(path, state.comm()),
      engine_(engine),
      section_(forecaster_of(folder_)) {
  state_.comm().together([&] {
    const Layout layout = Layout::from_manifest(folder_.manifest());
    for (const char* name : {"mean", "weights", "anomaly_weights"})
      folder_.expect_shape(name, 1, layout.size());
    folder_.expect_shape("modes", modes(), layout.size());
    folder_.expect_shape("library", -1, layout.size());
    folder_.expect_shape("library_coefficients", folder_.array("library").rows, modes());
    state_.expect(layout, text("model ", path));

    if (engine_ == Engine::automatic)
      engine_ = section_.built_in ? Engine::native : Engine::torchscript;
    if (engine_ == Engine::native && !section_.built_in) {
      refuse("model ", path,
             " has a forecaster of its own, which only the torchscript engine runs.");
    }
  });
  folder_.verify();
}

void OpenModel::use(const Resources& resources) {
  if (resources.compact_modes != resources_.compact_modes) state_.unsettle();
  resources_ = resources;
  if (rollout_) rollout_->use_threads(resources.threads);
}

void OpenModel::settle() {
  state_.settle();
  if (basis_revision_ == state_.revision()) return;
  basis_.reset();  // Modes are large, so never hold two sets.
  basis_ = Basis::load(folder_, state_, resources_.compact_modes);
  basis_revision_ = state_.revision();
}

void OpenModel::observe_slab(double* sums) {
  simd::Squares squares;
  basis_->project(1, sums, &squares, resources_.threads);
  sums[modes()] = squares.energy;
  sums[modes() + 1] = squares.anomaly;
}

void OpenModel::project(Index snapshots, double* coefficients) {
  settle();
  state_.comm().together([&] {
    if (snapshots < 0) refuse("cannot project ", snapshots, " snapshots.");
    sums_.resize(snapshots * modes());
    basis_->project(snapshots, sums_.data(), nullptr, resources_.threads);
  });
  state_.comm().sum(sums_);
  std::ranges::copy(sums_, coefficients);
}

void OpenModel::reconstruct(Index snapshots, const double* coefficients) {
  settle();
  state_.comm().together([&] {
    for (Index n = 0; n < snapshots * modes(); ++n) {
      if (std::abs(coefficients[n]) <= largest_coefficient) continue;
      refuse("cannot reconstruct: coefficient ", n % modes(), " of snapshot ", n / modes(), " is ",
             std::isnan(coefficients[n]) ? "NaN" : text(coefficients[n]), ".");
    }
  });
  basis_->reconstruct(state_, snapshots, coefficients, resources_.threads);
}

void OpenModel::reconstruct_elsewhere(const double* coefficients,
                                      const std::map<std::string, FieldView>& outputs) {
  if (!basis_ || !state_.is_settled() || basis_revision_ != state_.revision()) {
    refuse("the bound fields have changed place. Call check on all ranks first.");
  }
  basis_->reconstruct(state_.redirected(outputs), 1, coefficients, resources_.threads);
}

Rollout& OpenModel::rollout() {
  if (rollout_) return *rollout_;
  if (engine_ == Engine::torchscript && !folder_.manifest().at("files").contains("forecaster.pt"))
    refuse("model ", folder_.path(), " was fitted without TorchScript. Use the native engine.");
  auto engine =
      engine_ == Engine::native
          ? make_native_forecaster(folder_.manifest().at("forecaster").at("layers"),
                                   folder_.read_whole<float>("parameters"), section_.shape)
          : make_torchscript_forecaster(folder_.read_file("forecaster.pt"), section_.shape);
  rollout_.emplace(std::move(engine), section_);
  rollout_->use_threads(resources_.threads);
  return *rollout_;
}

const RecordedSeries& OpenModel::series() {
  if (series_) return *series_;
  std::vector<RecordedSeries::Run> runs;
  for (const Json& span : folder_.manifest().at("spans"))
    runs.push_back({.first = span.at(0), .end = span.at(2)});
  return series_.emplace(modes(), folder_.read_whole<double>("coefficients"),
                         folder_.read_whole<double>("times"), std::move(runs));
}

Guide& OpenModel::guide() { return guide_ ? *guide_ : guide_.emplace(rollout(), series()); }

}  // namespace podleap
