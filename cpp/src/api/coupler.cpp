#include "podleap/coupler.hpp"

#include <array>
#include <cmath>

#include "api/deferring.hpp"
#include "leap/coupler_state.hpp"
#include "rom/model_folder.hpp"
#include "support/failure.hpp"
#include "support/floating_point.hpp"
#include "support/json.hpp"

namespace podleap {

const char* name_of(EventKind kind) {
  constexpr std::array names{"observe", "leap", "decline", "commit", "rollback", "settled"};
  return names.at(static_cast<std::size_t>(kind));
}

Coupler::Coupler(const std::filesystem::path& model, MPI_Comm comm, Engine engine)
    : HostFields(comm), self_(std::make_unique<CouplerState>(state_map(), empty_copy())) {
  use_model(model, engine);
}

void Coupler::use_model(const std::filesystem::path& model, Engine engine) {
  if (model.empty()) return self_->drop_model();
  const Communicator& ranks = state_map().comm();
  quietly([&] { self_->use_model(load_model(model, ranks, engine, ranks.is_root())); });
}

void Coupler::save_model(const std::filesystem::path& path, bool overwrite) {
  quietly([&] { self_->save_model(path, overwrite); });
}

int Coupler::models_learnt() const { return self_->models_learnt; }

Coupler::~Coupler() = default;

void Coupler::set(const std::string& key, double value) {
  report_failure_of(*this, [&] { self_->set(key, value); });
}

void Coupler::set(const std::string& key, const std::string& value) {
  report_failure_of(*this, [&] { self_->set(key, value); });
}

void Coupler::load_settings(const std::filesystem::path& file) {
  report_failure_of(*this, [&] {
    for (const auto& [key, value] : read_settings(file)) self_->set(key, value);
  });
}

void Coupler::check() {
  quietly([&] { self_->check(); });
}

double Coupler::limit_step(double time, double dt) {
  if (self_->on_probation && !std::isgreater(dt, 0)) {
    reject();
    dt = interval();
  }
  return self_->clock().limit_step(time, dt);
}

bool Coupler::due(double time) { return self_->clock().due(time); }

const Event& Coupler::advance(double time, double until) {
  quietly([&] { self_->advance(time, until); });
  return self_->event;
}

void Coupler::reject() { self_->rejected = true; }

void Coupler::fields_at(double time, const std::map<std::string, FieldView>& out) {
  quietly([&] { self_->fields_at(time, out); });
}

bool Coupler::on_probation() const { return self_->on_probation; }

int Coupler::modes() const { return self_->model ? self_->model->modes() : 0; }

double Coupler::interval() const { return self_->clock().interval(); }

}  // namespace podleap
