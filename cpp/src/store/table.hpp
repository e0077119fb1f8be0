#pragma once

// Small matrices in a folder, which one rank holds whole. An empty one is left out.

#include <array>
#include <string>

#include "store/folder_writer.hpp"
#include "support/matrix.hpp"

namespace podleap {

/// Collective. Writes rank 0's.
template <class Real = double>
void write_table(FolderWriter& folder, const std::string& name, const Matrix& table,
                 const Communicator& comm) {
  std::array<Index, 2> shape{table.rows, table.columns};
  comm.broadcast(shape.data(), sizeof shape);
  if (shape[0] * shape[1] == 0) return;
  const std::vector<Real> values(table.values.begin(), table.values.end());
  folder.append(name, shape[1], shape[0], Slab(0, comm.is_root() ? shape[1] : 0), values.data());
}

inline Matrix read_table(const Folder& folder, const std::string& name) {
  if (!folder.has(name)) return {};
  Matrix table(folder.array(name).rows, folder.array(name).columns);
  table.values = folder.read_whole<double>(name);
  return table;
}

}  // namespace podleap
