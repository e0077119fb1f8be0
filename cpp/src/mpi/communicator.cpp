#include "mpi/communicator.hpp"

#include <array>
#include <numeric>
#include <thread>

#include "mpi/same_mpi.hpp"
#include "support/failure.hpp"

namespace podleap {
namespace {

bool mpi_is_running() {
  int initialized = 0, finalized = 0;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  return initialized != 0 && finalized == 0;
}

/// Starts a non-blocking call and waits for it. With more ranks than cores, a blocking call
/// would spin away the core that another rank needs.
template <class Start>
void complete(const Start& start) {
  MPI_Request request = MPI_REQUEST_NULL;
  int status = start(&request);
  for (int done = 0; status == MPI_SUCCESS; std::this_thread::yield()) {
    status = MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    if (done != 0) break;
  }
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING + 1> description{};
  int length = 0;
  MPI_Error_string(status, description.data(), &length);
  refuse("cannot communicate: ", description.data());
}

}  // namespace

Communicator::Communicator(MPI_Comm host) {
  if (host == MPI_COMM_NULL) return;
  check_running_mpi();
  MPI_Comm_rank(host, &rank_);
  MPI_Comm_size(host, &size_);
  if (size_ == 1) return;
  handle_ = std::shared_ptr<MPI_Comm>(new MPI_Comm(MPI_COMM_NULL), [](MPI_Comm* comm) {
    if (*comm != MPI_COMM_NULL && mpi_is_running()) MPI_Comm_free(comm);
    delete comm;
  });
  complete([&](MPI_Request* request) { return MPI_Comm_idup(host, handle_.get(), request); });
  MPI_Comm_set_errhandler(*handle_, MPI_ERRORS_RETURN);
}

void Communicator::reduce(void* values, std::size_t count, MPI_Datatype type,
                          MPI_Op operation) const {
  if (size_ == 1) return;
  complete([&](MPI_Request* request) {
    return MPI_Iallreduce(MPI_IN_PLACE, values, static_cast<int>(count), type, operation, *handle_,
                          request);
  });
}

void Communicator::sum(std::span<double> values) const {
  reduce(values.data(), values.size(), MPI_DOUBLE, MPI_SUM);
}

void Communicator::sum(std::span<std::uint64_t> values) const {
  reduce(values.data(), values.size(), MPI_UINT64_T, MPI_SUM);
}

void Communicator::minimum(std::span<double> values) const {
  reduce(values.data(), values.size(), MPI_DOUBLE, MPI_MIN);
}

bool Communicator::any(bool flag) const {
  int result = flag ? 1 : 0;
  reduce(&result, 1, MPI_INT, MPI_MAX);
  return result != 0;
}

Index Communicator::sum_below(Index count) const {
  Index up_to_here = count;
  if (size_ == 1) return 0;
  complete([&](MPI_Request* request) {
    return MPI_Iscan(&count, &up_to_here, 1, MPI_INT64_T, MPI_SUM, *handle_, request);
  });
  return up_to_here - count;
}

void Communicator::broadcast(void* data, std::size_t bytes, int from) const {
  if (size_ == 1 || bytes == 0) return;
  complete([&](MPI_Request* request) {
    return MPI_Ibcast(data, static_cast<int>(bytes), MPI_BYTE, from, *handle_, request);
  });
}

void Communicator::broadcast(std::string& bytes, int from) const {
  std::uint64_t count = bytes.size();
  broadcast(&count, sizeof count, from);
  bytes.resize(count);
  broadcast(bytes.data(), count, from);
}

std::vector<std::string> Communicator::gather_all(const std::string& bytes) const {
  if (size_ == 1) return {bytes};
  std::vector<int> counts(size_), starts(size_ + 1);
  counts[rank_] = static_cast<int>(bytes.size());
  reduce(counts.data(), counts.size(), MPI_INT, MPI_SUM);
  std::partial_sum(counts.begin(), counts.end(), starts.begin() + 1);
  std::string all(starts.back(), '\0');
  complete([&](MPI_Request* request) {
    return MPI_Iallgatherv(bytes.data(), counts[rank_], MPI_BYTE, all.data(), counts.data(),
                           starts.data(), MPI_BYTE, *handle_, request);
  });
  std::vector<std::string> pieces(size_);
  for (int r = 0; r < size_; ++r) pieces[r] = all.substr(starts[r], counts[r]);
  return pieces;
}

std::vector<int> Communicator::exchange_counts(const std::vector<int>& counts) const {
  std::vector<int> received(size_);
  complete([&](MPI_Request* request) {
    return MPI_Ialltoall(counts.data(), 1, MPI_INT, received.data(), 1, MPI_INT, *handle_, request);
  });
  return received;
}

void Communicator::exchange(const void* sent, const std::vector<int>& counts, void* received,
                            const std::vector<int>& received_counts, int item_bytes) const {
  std::vector<int> starts(size_), received_starts(size_);
  std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
  std::exclusive_scan(received_counts.begin(), received_counts.end(), received_starts.begin(), 0);
  MPI_Datatype item = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(item_bytes, MPI_BYTE, &item);
  MPI_Type_commit(&item);
  // MPI takes two null buffers for one, and refuses that.
  char nothing = 0;
  complete([&](MPI_Request* request) {
    return MPI_Ialltoallv(sent == nullptr ? &nothing : sent, counts.data(), starts.data(), item,
                          received, received_counts.data(), received_starts.data(), item, *handle_,
                          request);
  });
  MPI_Type_free(&item);
}

void Communicator::agree(const std::optional<std::string>& failure) const {
  // The lowest failing rank, and whether any rank did not fail.
  std::array<int, 2> lowest{failure ? rank_ : size_, failure ? 1 : 0};
  reduce(lowest.data(), lowest.size(), MPI_INT, MPI_MIN);
  const auto [culprit, everyone] = lowest;
  if (culprit == size_) return;
  std::string message = failure.value_or("");
  broadcast(message, culprit);
  throw Error(everyone != 0 || culprit == 0 ? message : text("on rank ", culprit, ": ", message));
}

}  // namespace podleap
