#pragma once

#include <string>
#include <utility>
#include <vector>

#include "fields/state_map.hpp"
#include "store/folder.hpp"

namespace podleap {

/// Named arrays with a column for each value of the reduced vector. No rank holds a whole row.
class FieldRows {
 public:
  virtual ~FieldRows() = default;

  /// Collective. One row, on this rank's slab of a prepared `state`.
  virtual void read(const std::string& name, Index row, const StateMap& state,
                    std::vector<float>& values) const = 0;
  virtual void read(const std::string& name, Index row, const StateMap& state,
                    std::vector<double>& values) const = 0;

  template <class Real>
  [[nodiscard]] std::vector<Real> row(const std::string& name, Index number,
                                      const StateMap& state) const {
    std::vector<Real> values;
    read(name, number, state, values);
    return values;
  }
};

/// The arrays of a folder, in whose rows the fields lie where `stored` says.
class FolderRows final : public FieldRows {
 public:
  FolderRows(Folder folder, Layout stored)
      : folder_(std::move(folder)), stored_(std::move(stored)) {}

  void read(const std::string& name, Index row, const StateMap& state,
            std::vector<float>& values) const override;
  void read(const std::string& name, Index row, const StateMap& state,
            std::vector<double>& values) const override;

 private:
  Folder folder_;
  Layout stored_;
};

}  // namespace podleap
