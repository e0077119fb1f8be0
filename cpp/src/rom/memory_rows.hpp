#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "rom/slab_rows.hpp"
#include "store/checksum.hpp"
#include "store/manifest.hpp"

namespace podleap {

/// The arrays of a model that has no folder. Calls are collective.
class MemoryRows final : public FieldRows {
 public:
  template <class Real>
  void add(const std::string& name, std::vector<std::vector<Real>> rows, const StateMap& state) {
    SlabRows<Real> array;
    array.follow(state);
    array.rows = std::move(rows);
    arrays_[name] = std::move(array);
  }

  void read(const std::string& name, Index row, const StateMap& state,
            std::vector<float>& values) const override {
    with(name, state,
         [&](const auto& array) { values.assign(array.rows[row].begin(), array.rows[row].end()); });
  }
  void read(const std::string& name, Index row, const StateMap& state,
            std::vector<double>& values) const override {
    with(name, state,
         [&](const auto& array) { values.assign(array.rows[row].begin(), array.rows[row].end()); });
  }

  /// What Folder::fingerprint will give once the array is saved.
  [[nodiscard]] std::string fingerprint(const std::string& name, const StateMap& state) const {
    std::uint64_t sum = 0;
    with(name, state, [&](const auto& array) {
      for (Index number = 0; const auto& row : array.rows)
        sum += row_checksums(name, number++, 1, state.slab(), row.data())[0];
    });
    state.comm().sum(std::span(&sum, 1));
    return hexadecimal(sum);
  }

 private:
  template <class Action>
  void with(const std::string& name, const StateMap& state, const Action& action) const {
    std::visit([&](auto& array) { array.follow(state), action(array); }, arrays_.at(name));
  }

  /// They follow the host's partition when they are next read.
  mutable std::map<std::string, std::variant<SlabRows<float>, SlabRows<double>>> arrays_;
};

}  // namespace podleap
