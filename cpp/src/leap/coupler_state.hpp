#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "fields/host_copy.hpp"
#include "leap/event_log.hpp"
#include "leap/last_leap.hpp"
#include "leap/moments.hpp"
#include "leap/pilot.hpp"
#include "leap/sample_clock.hpp"
#include "leap/settler.hpp"
#include "leap/state_writer.hpp"
#include "learn/learner.hpp"

namespace podleap {

/// Reads the host's fields at each sample, and carries out on every rank what rank 0 decides.
struct CouplerState {
  CouplerState(StateMap& fields, HostCopy copy) : state(fields), before_leap_(std::move(copy)) {}

  /// Collective. The new model starts afresh, with its own replay test.
  void use_model(ReducedModel next);
  void drop_model();
  void save_model(const std::filesystem::path& path, bool overwrite);
  void set(const std::string& key, const nlohmann::json& value);
  void check();
  void advance(double time, double until);
  void fields_at(double time, const std::map<std::string, FieldView>& out);
  /// Throws while the interval is not known.
  [[nodiscard]] SampleClock& clock();

  /// Collective. Returns its section of a checkpoint's manifest.
  nlohmann::json save(FolderWriter& folder);
  void restore(const Folder& folder);

  StateMap& state;
  std::unique_ptr<BoundModel> model;
  Settings settings;
  Event event;
  bool on_probation = false;
  bool rejected = false;
  int models_learnt = 0;
  /// Kept only once the host has asked for them.
  std::optional<Moments> moments;

 private:
  std::optional<Reason> observe(double time);
  void measure();
  bool rejoin_log(double time);
  [[nodiscard]] HostSketch sketch_host() const;
  Decision decide(const std::optional<Reason>& setback, double until);
  void describe(const Decision& decision);
  void begin_replay(Index snapshot);
  void carry_out(const Decision& decision);
  [[nodiscard]] bool keeps_sample() const {
    return moments || !model || settings.aim == Aim::steady;
  }
  void accept_first_sample();

  static void check_interval(double interval, const ReducedModel& fitted);
  [[nodiscard]] bool learns() const;
  [[nodiscard]] Learner::Options learning_options();
  [[nodiscard]] Reason why_no_model() const;
  void learn();
  void check_checkpoint(const Folder& folder, const nlohmann::json& section);

  std::optional<SampleClock> clock_;
  std::optional<StateWriter> writer_;
  std::optional<Pilot> pilot_;
  std::optional<Settler> settler_;
  std::optional<Learner> learner_;
  Index fewest_to_learn_from_ = 0;
  EventLog log_;
  HostCopy before_leap_;
  bool checked_ = false;
  /// As a slab, if more than the projection needs it.
  std::vector<double> sample_;
  std::vector<double> sums_;
  LastLeap last_leap_;
};

}  // namespace podleap
