#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "fields/state_map.hpp"

namespace podleap {

/// A few signed sums of each field's values, by name. The distance between two sketches is that
/// between the fields to about a tenth, on any number of ranks (a count sketch).
using Sketches = std::map<std::string, std::vector<double>>;

struct HostSketch {
  Sketches bound, carried;
};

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

  /// Of the same fields, with nothing captured.
  [[nodiscard]] HostCopy empty() const { return {*parts_[0].map, *parts_[1].map}; }

  /// Collective. Prepares both maps.
  void prepare();
  /// Collective.
  void capture();
  /// Collective. Throws, and writes nothing, if a field has changed place since.
  void put_back();

  /// Whether it holds values, and no field has changed place since.
  [[nodiscard]] bool is_current() const;
  /// Collective. Of the values captured.
  [[nodiscard]] HostSketch sketch() const;

  [[nodiscard]] std::array<Part, 2>& parts() { return parts_; }
  [[nodiscard]] const std::array<Part, 2>& parts() const { return parts_; }

 private:
  std::array<Part, 2> parts_;
};

}  // namespace podleap
