#include "podleap/model.hpp"

#include "api/deferring.hpp"
#include "leap/settings.hpp"
#include "rom/bound_model.hpp"
#include "rom/model_folder.hpp"
#include "support/failure.hpp"
#include "support/floating_point.hpp"
#include "support/json.hpp"

namespace podleap {

namespace {

void change(BoundModel& model, const std::string& key, const Json& value) {
  Resources changed = model.resources();
  set_resource(changed, key, value);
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
    : HostFields(comm), model_(quietly([&] {
        return std::make_unique<BoundModel>(load_model(path, state_map().comm(), engine, true),
                                            state_map());
      })) {
  state_map().expect(model_->value().layout, model_->value().name);
}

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
  const FloatingPointGuard quiet;
  const std::span ends(times, times == nullptr ? 0 : members);
  seed ? model_->guide().run(history, members, steps, future, *seed, ends)
       : model_->rollout().run(history, members, steps, future, ends);
}

}  // namespace podleap
