#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "rom/bound_model.hpp"

namespace podleap {

inline constexpr Index most_snapshots = 1'000'000;
/// The defaults of the setting "tolerance".
inline constexpr double steady_tolerance = 1e-6, trajectory_tolerance = 0.05;

enum class Aim : std::uint8_t { automatic, trajectory, statistics, steady, none };
enum class HandBack : std::uint8_t { nearest, modes };

/// The Coupler's settings and their defaults. docs/coupling.md describes them.
struct Settings {
  Resources resources;
  /// Zero where the model gives it.
  double interval = 0;
  Aim aim = Aim::automatic;
  Index longest_leap = most_snapshots;
  std::optional<Index> dns_snapshots;
  std::optional<Index> leap_snapshots;
  std::optional<double> start;
  std::optional<bool> noise;
  std::filesystem::path log;
  Index seed = 0;
  HandBack hand_back = HandBack::nearest;
  bool host_has_polymer = false;
  bool replay = true;
  /// Between what halving the jet's step changes and what 1% in its parameters does.
  double replay_tolerance = 2e-3;
  /// Carried fields that the host advances over a leap, and those that may stand still.
  std::vector<std::string> passengers, frozen;
  /// Times that no leap may cross, in increasing order.
  std::vector<double> stops;

  std::optional<double> tolerance;
  /// How many earlier samples the search for a steady state keeps.
  Index depth = 40;
  std::optional<bool> learn;
  Index modes = 25, learn_snapshots = 1000, stored_snapshots = 48;
  /// Of a forcing, or zero.
  double period = 0;

  /// Throws, naming the choices, at an unknown key or a bad value.
  void set(const std::string& key, const nlohmann::json& value);
};

/// The same for a Model.
void set_resource(Resources& resources, const std::string& key, const nlohmann::json& value);

/// The members of a settings file. Throws at a key that it gives twice.
std::map<std::string, nlohmann::json> read_settings(const std::filesystem::path& file);

}  // namespace podleap
