#pragma once

#include <array>
#include <vector>

#include "state/state_map.hpp"

namespace podleap {

/// A lossless copy of a host's bound and carried fields, as the host holds them.
class HostCopy {
 public:
  struct Part {
    const char* name;
    StateMap* map;
    int revision = 0;  // of the map, for which the values are laid out
    std::vector<double> values{};
  };

  HostCopy(StateMap& bound, StateMap& carried)
      : parts_{{{.name = "bound", .map = &bound}, {.name = "carried", .map = &carried}}} {}

  /// Collective. Settles both maps.
  void settle();
  /// Collective.
  void capture();
  /// Collective. Throws, and writes nothing, if a field has changed place since.
  void put_back();

  [[nodiscard]] std::array<Part, 2>& parts() { return parts_; }
  [[nodiscard]] const std::array<Part, 2>& parts() const { return parts_; }

 private:
  std::array<Part, 2> parts_;
};

}  // namespace podleap
