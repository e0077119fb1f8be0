#pragma once

#include <vector>

#include "mpi/communicator.hpp"
#include "mpi/slab.hpp"

namespace podleap {

/// Moves a row between the ranks' slabs and contiguous shares of it, which suit a file.
///
/// MPI-IO would do the same, but hides failures: on a full disk Open MPI 4.1 reports success, and
/// MPICH hangs. With plain reads and writes, each rank knows what became of its share.
class RowExchange {
 public:
  /// Collective. The slabs must tile a row of `columns` items.
  RowExchange(Communicator comm, const Slab& slab, Index columns, int item_bytes);

  [[nodiscard]] const Slab& share() const { return share_; }

  /// Both are collective.
  void to_share(const char* slab, char* share);
  void to_slab(const char* share, char* slab);

 private:
  Communicator comm_;
  int item_bytes_;
  Slab share_;
  /// By rank: the items of our slab in its share, and those of its slab in ours.
  std::vector<int> ours_, theirs_;
  /// The latter, as they arrive. They count from the start of the share.
  std::vector<Slab::Run> runs_;
  std::vector<char> in_transit_;
};

}  // namespace podleap
