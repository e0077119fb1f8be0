#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "coupling/event_log.hpp"
#include "coupling/last_leap.hpp"
#include "coupling/open_model.hpp"
#include "coupling/pilot.hpp"
#include "coupling/sample_clock.hpp"
#include "coupling/settings.hpp"
#include "state/host_copy.hpp"
#include "store/folder_writer.hpp"

namespace podleap {

/// Carries out on the host's fields, on every rank, what the Pilot decides on rank 0.
struct CouplerState {
  CouplerState(const std::filesystem::path& path, StateMap& fields, HostCopy copy, Engine engine);

  void set(const std::string& key, const nlohmann::json& value);
  void check();
  void advance(double time, double until);
  void fields_at(double time, const std::map<std::string, FieldView>& out);

  /// Collective. Returns its section of a checkpoint's manifest.
  nlohmann::json save(FolderWriter& folder) const;
  void restore(const nlohmann::json& section, const Folder& folder);

  StateMap& state;
  OpenModel model;
  SampleClock clock;
  Settings settings;
  Event event;
  bool on_probation = false;
  bool rejected = false;

 private:
  const char* observe(double time);
  bool rejoin_log(double time);
  void refine_residual();
  [[nodiscard]] double recorded_residual();
  [[nodiscard]] HostSketch sketch_host() const;
  StateWriter::Sources decide(const char* setback, double until);
  void begin_replay(Index snapshot);

  Calibration calibration_;
  std::optional<StateWriter> writer_;
  std::optional<Pilot> pilot_;
  EventLog log_;
  HostCopy before_leap_;
  bool checked_ = false;
  std::vector<double> sums_;
  LastLeap last_leap_;
};

}  // namespace podleap
