#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "podleap/field.hpp"

namespace podleap {

enum class HandBack : std::uint8_t { nearest, modes };

/// The Coupler's settings and their defaults. docs/coupling.md describes them.
struct Settings {
  Index dns_snapshots = 8;
  Index leap_snapshots = 72;
  std::optional<double> start;
  bool noise = true;
  Index seed = 0;
  HandBack hand_back = HandBack::nearest;
  bool host_has_polymer = true;

  /// Throws, naming the choices, at an unknown key or a bad value.
  void set(const std::string& key, const nlohmann::json& value);
};

}  // namespace podleap
