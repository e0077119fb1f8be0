#include "neighbours.hpp"

#include <thread>

namespace jet {

Neighbours::Neighbours(MPI_Comm comm) {
  MPI_Comm_dup(comm, &comm_);
  MPI_Comm_rank(comm_, &rank_);
  MPI_Comm_size(comm_, &ranks_);
}

Neighbours::~Neighbours() {
  int finalized = 0;
  MPI_Finalized(&finalized);
  if (finalized == 0) MPI_Comm_free(&comm_);
}

// The tag is the direction of travel, since on a ring of two both neighbours are one rank.
void Neighbours::send(Side to, const void* data, std::size_t bytes) {
  MPI_Isend(data, static_cast<int>(bytes), MPI_BYTE, rank_on(to), to == Side::upstream ? 0 : 1,
            comm_, &requests_.at(in_flight_++));
}

void Neighbours::receive(Side from, void* data, std::size_t bytes) {
  MPI_Irecv(data, static_cast<int>(bytes), MPI_BYTE, rank_on(from), from == Side::upstream ? 1 : 0,
            comm_, &requests_.at(in_flight_++));
}

void Neighbours::reduce(void* data, int count, MPI_Datatype type, MPI_Op operation) {
  MPI_Iallreduce(MPI_IN_PLACE, data, count, type, operation, comm_, &requests_.at(in_flight_++));
  wait();
}

void Neighbours::wait() {
  // With more ranks than cores, a blocking wait would spin away the core that its partner needs.
  constexpr int tries_before_yielding = 100;
  for (; in_flight_ > 0; --in_flight_) {
    for (int done = 0, tries = 0; done == 0; ++tries) {
      MPI_Test(&requests_.at(in_flight_ - 1), &done, MPI_STATUS_IGNORE);
      if (tries > tries_before_yielding) std::this_thread::yield();
    }
  }
}

}  // namespace jet
