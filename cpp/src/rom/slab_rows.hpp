#pragma once

#include <string>
#include <vector>

#include "rom/field_rows.hpp"
#include "store/folder_writer.hpp"
#include "store/row_exchange.hpp"

namespace podleap {

/// Rows of the reduced vector in memory, of which each rank holds its slab. Calls are collective.
template <class Real>
class SlabRows {
 public:
  std::vector<std::vector<Real>> rows;

  /// Sends the values to the ranks that own them now, if the host has repartitioned.
  void follow(const StateMap& state) {
    if (std::exchange(revision_, state.revision()) == state.revision()) return;
    if (!rows.empty() && state.comm().any(slab_.runs() != state.slab().runs())) {
      RowExchange old(state.comm(), slab_, state.layout().size(), sizeof(Real));
      RowExchange present(state.comm(), state.slab(), state.layout().size(), sizeof(Real));
      std::vector<char> share(old.share().size() * sizeof(Real));
      for (auto& row : rows) {
        old.to_share(reinterpret_cast<const char*>(row.data()), share.data());
        row.resize(state.slab().size());
        present.to_slab(share.data(), reinterpret_cast<char*>(row.data()));
      }
    }
    slab_ = state.slab();
  }

  void save(const std::string& name, const StateMap& state, FolderWriter& folder) const {
    for (const auto& row : rows) folder.append(name, state.layout().size(), 1, slab_, row.data());
  }

  /// The folder's rows must be in the order of `state`. It has no array for none.
  void load(const std::string& name, const StateMap& state, const Folder& folder) {
    rows.clear();
    follow(state);
    if (!folder.has(name)) return;
    folder.expect_shape(name, -1, state.layout().size());
    for (Index row = 0; row < folder.array(name).rows; ++row)
      rows.push_back(folder.read<Real>(name, row, 1, slab_));
  }

 private:
  Slab slab_;
  int revision_ = 0;
};

}  // namespace podleap
