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
#include "leap/state_writer.hpp"

namespace podleap {

/// Reads the host's fields at each sample, and carries out on every rank what rank 0 decides.
struct CouplerState {
  CouplerState(StateMap& fields, HostCopy copy) : state(fields), before_leap_(std::move(copy)) {}

  /// Collective. The new model starts afresh, with its own replay test.
  void use_model(ReducedModel next);
  void drop_model();
  void set(const std::string& key, const nlohmann::json& value);
  void check();
  void advance(double time, double until);
  void fields_at(double time, const std::map<std::string, FieldView>& out);
  /// Throws while the interval is not known.
  [[nodiscard]] SampleClock& clock();

  /// Collective. Returns its section of a checkpoint's manifest.
  nlohmann::json save(FolderWriter& folder) const;
  void restore(const Folder& folder);

  StateMap& state;
  std::unique_ptr<BoundModel> model;
  Settings settings;
  Event event;
  bool on_probation = false;
  bool rejected = false;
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

  std::optional<SampleClock> clock_;
  std::optional<StateWriter> writer_;
  std::optional<Pilot> pilot_;
  EventLog log_;
  HostCopy before_leap_;
  bool checked_ = false;
  /// The sample as a slab, if more than the projection needs it.
  std::vector<double> sample_;
  std::vector<double> sums_;
  LastLeap last_leap_;
};

}  // namespace podleap
