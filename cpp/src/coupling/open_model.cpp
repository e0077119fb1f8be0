#include "coupling/open_model.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "forecast/native.hpp"
#include "forecast/torchscript.hpp"
#include "parallel/failure.hpp"

namespace podleap {

OpenModel::OpenModel(const std::filesystem::path& path, StateMap& state, Engine engine)
    : state_(state), folder_(path, state.comm()), engine_(engine) {
  state_.comm().together([&] {
    const auto& manifest = folder_.manifest();
    if (manifest.at("kind") != "model") {
      refuse(folder_.path(), " is a ", manifest.at("kind").get<std::string>(),
             ", not a model. `podleap fit` makes a model from a recording.");
    }
    const Layout layout = Layout::from_manifest(manifest);
    shape_ = forecast_shape(manifest.at("forecaster"));
    folder_.expect_shape("mean", 1, layout.size());
    folder_.expect_shape("weights", 1, layout.size());
    folder_.expect_shape("modes", shape_.modes, layout.size());
    folder_.expect_shape("library", -1, layout.size());
    folder_.expect_shape("library_coefficients", folder_.array("library").rows, shape_.modes);
    folder_.expect_shape("residuals", -1, Index{shape_.ahead} * shape_.modes);
    state_.expect(layout, text("model ", path));

    const bool built_in = !manifest.at("forecaster").at("layers").is_null();
    if (engine_ == Engine::automatic) engine_ = built_in ? Engine::native : Engine::torchscript;
    if (engine_ == Engine::native && !built_in) {
      refuse("model ", path, " has a forecaster of its own, which only the torchscript engine runs.");
    }
  });
  folder_.verify();
}

void OpenModel::settle() {
  state_.settle();
  if (basis_revision_ == state_.revision()) return;
  basis_.reset();  // Modes are large, so never hold two sets.
  basis_ = Basis::load(folder_, state_);
  basis_revision_ = state_.revision();
}

double OpenModel::project(Index snapshots, double* coefficients) {
  settle();
  state_.comm().together([&] {
    if (snapshots < 0) refuse("cannot project ", snapshots, " snapshots.");
    sums_.resize(snapshots * shape_.modes + 1);
    sums_.back() = basis_->project(snapshots, sums_.data());
  });
  state_.comm().sum(sums_);
  const auto end = sums_.end() - 1;
  std::copy(sums_.begin(), end, coefficients);
  const double captured = std::inner_product(sums_.begin(), end, sums_.begin(), 0.0);
  return std::sqrt(std::max(sums_.back() - captured, 0.0));
}

void OpenModel::reconstruct(Index snapshots, const double* coefficients, std::optional<Index> detail) {
  settle();
  state_.comm().together([&] {
    for (Index n = 0; n < snapshots * shape_.modes; ++n) {
      if (std::isfinite(coefficients[n])) continue;
      refuse("cannot reconstruct: coefficient ", n % shape_.modes, " of snapshot ", n / shape_.modes,
             " is ", std::isnan(coefficients[n]) ? "NaN." : "infinite.");
    }
  });
  // Whatever can fail comes before the first write to the host.
  std::vector<double> missed;
  if (detail) missed = folder_.read<double>("library", *detail, 1, state_.slab());
  basis_->reconstruct(snapshots, coefficients, detail ? missed.data() : nullptr);
}

Rollout& OpenModel::rollout() {
  if (rollout_) return *rollout_;
  auto engine = engine_ == Engine::native
                    ? make_native_forecaster(folder_.manifest().at("forecaster").at("layers"),
                                             folder_.read_whole<float>("parameters"), shape_)
                    : make_torchscript_forecaster(folder_.read_file("forecaster.pt"), shape_);
  return rollout_.emplace(std::move(engine), shape_, folder_.read_whole<float>("residuals"));
}

}  // namespace podleap
