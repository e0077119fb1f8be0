#pragma once

#include <mpi.h>

#include <array>
#include <cstddef>
#include <cstdint>

namespace jet {

enum class Side : std::uint8_t { upstream, downstream };

/// Messages to and from the slabs on either side. The first slab and the last are neighbours.
class Neighbours {
 public:
  explicit Neighbours(MPI_Comm comm);
  ~Neighbours();
  Neighbours(const Neighbours&) = delete;
  Neighbours& operator=(const Neighbours&) = delete;

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int ranks() const { return ranks_; }
  [[nodiscard]] MPI_Comm comm() const { return comm_; }

  /// At most four messages may be in flight before wait().
  void send(Side to, const void* data, std::size_t bytes);
  void receive(Side from, void* data, std::size_t bytes);
  void wait();

  /// Over all ranks, in place. It also waits.
  void reduce(void* data, int count, MPI_Datatype type, MPI_Op operation);

 private:
  [[nodiscard]] int rank_on(Side side) const {
    return (rank_ + (side == Side::upstream ? ranks_ - 1 : 1)) % ranks_;
  }

  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  int ranks_ = 1;
  std::array<MPI_Request, 4> requests_{};
  int in_flight_ = 0;
};

}  // namespace jet
