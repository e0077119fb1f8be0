#include "podleap/model.hpp"

#include "coupling/open_model.hpp"

namespace podleap {

Model::Model(const std::filesystem::path& path, MPI_Comm comm, Engine engine)
    : HostFields(comm), model_(std::make_unique<OpenModel>(path, state_map(), engine)) {}

Model::~Model() = default;

int Model::modes() const { return model_->shape().modes; }

int Model::window() const { return model_->shape().window; }

void Model::project(double* coefficients, Index snapshots) { model_->project(snapshots, coefficients); }

void Model::reconstruct(const double* coefficients, Index snapshots) {
  model_->reconstruct(snapshots, coefficients);
}

void Model::rollout(const double* history, Index members, Index steps, double* future,
                    std::optional<std::uint64_t> seed) {
  model_->rollout().run(history, members, steps, future,
                        seed ? std::optional(NoiseKey{.seed = *seed}) : std::nullopt);
}

}  // namespace podleap
