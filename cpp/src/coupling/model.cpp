#include "podleap/model.hpp"

#include "coupling/deferring.hpp"
#include "coupling/open_model.hpp"
#include "parallel/failure.hpp"
#include "parallel/guest.hpp"
#include "parallel/json.hpp"

namespace podleap {

namespace {

void change(OpenModel& model, const std::string& key, const Json& value) {
  Resources changed = model.resources();
  changed.set(key, value);
  model.use(changed);
}

}  // namespace

Engine engine_named(const std::string& name) {
  if (name == "auto") return Engine::automatic;
  if (name == "native") return Engine::native;
  if (name == "torchscript") return Engine::torchscript;
  refuse("the engine is ", in_quotes(name), ", but must be auto, native or torchscript.");
}

Model::Model(const std::filesystem::path& path, MPI_Comm comm, Engine engine)
    : HostFields(comm), model_(std::make_unique<OpenModel>(path, state_map(), engine)) {}

Model::~Model() = default;

int Model::modes() const { return model_->modes(); }

int Model::window() const { return model_->window(); }

void Model::set(const std::string& key, double value) {
  report_failure_of(*this, [&] { change(*model_, key, value); });
}

void Model::set(const std::string& key, const std::string& value) {
  report_failure_of(*this, [&] { change(*model_, key, value); });
}

void Model::project(double* coefficients, Index snapshots) {
  quietly([&] { model_->project(snapshots, coefficients); });
}

void Model::reconstruct(const double* coefficients, Index snapshots) {
  quietly([&] { model_->reconstruct(snapshots, coefficients); });
}

void Model::rollout(const double* history, Index members, Index steps, double* future,
                    std::optional<std::uint64_t> seed, const double* times) {
  const QuietArithmetic quiet;
  const std::span ends(times, times == nullptr ? 0 : members);
  seed ? model_->guide().run(history, members, steps, future, *seed, ends)
       : model_->rollout().run(history, members, steps, future, ends);
}

}  // namespace podleap
