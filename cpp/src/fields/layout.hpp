#pragma once

#include <array>
#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <numeric>
#include <string>
#include <vector>

#include "podleap/field.hpp"

namespace podleap {

inline constexpr std::array<const char*, 6> polymer_components{"xx", "xy", "yy", "zz", "xz", "yz"};

inline Index product(const std::vector<Index>& extents) {
  return std::reduce(extents.begin(), extents.end(), Index{1}, std::multiplies());
}

/// One field of the reduced vector, in C order from `offset`.
struct FieldLayout {
  std::string name;
  std::vector<Index> shape;
  Index offset = 0;
  std::string group;
  /// The component of the polymer's square root that it holds, if any.
  std::string polymer;
  /// What multiplies its values in the POD's inner product.
  double scale = 1;
  /// L^2 for a component of a bounded polymer, else 0.
  double extensibility = 0;
  std::vector<std::vector<double>> coordinates{};

  /// How often its component occurs in the tensor.
  [[nodiscard]] double multiplicity() const {
    return polymer.size() == 2 && polymer[0] != polymer[1] ? 2 : 1;
  }
};

/// The reduced vector: all fields, one after the other.
struct Layout {
  std::vector<FieldLayout> fields;
  /// The smallest eigenvalue that the polymer's square root may have when handed to a host.
  double polymer_floor = 0;

  [[nodiscard]] Index size() const {
    return fields.empty() ? 0 : fields.back().offset + product(fields.back().shape);
  }
  [[nodiscard]] const FieldLayout* find(const std::string& name) const;
  [[nodiscard]] bool has_polymer() const;
  [[nodiscard]] std::string names() const;
  /// The number of each field's group, in the order in which the groups first occur.
  [[nodiscard]] std::vector<Index> group_numbers() const;
  [[nodiscard]] Index group_count() const;

  static Layout from_manifest(const nlohmann::json& manifest);
  [[nodiscard]] nlohmann::json to_manifest() const;
};

}  // namespace podleap
