#pragma once

#include <mpi.h>

#include <cstdint>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "podleap/field.hpp"
#include "support/failure.hpp"

namespace podleap {

/// A private duplicate of the host's communicator, so that no message of ours can match one of
/// the host's. Copies share the duplicate. On a single process it makes no MPI call at all.
class Communicator {
 public:
  Communicator() = default;
  /// Collective.
  explicit Communicator(MPI_Comm host);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool is_root() const { return rank_ == 0; }

  void sum(std::span<double> values) const;
  void sum(std::span<std::uint64_t> values) const;
  void minimum(std::span<double> values) const;
  [[nodiscard]] bool any(bool flag) const;
  void broadcast(std::string& bytes, int from = 0) const;
  void broadcast(void* data, std::size_t bytes, int from = 0) const;
  /// The sum over the ranks below this one.
  [[nodiscard]] Index sum_below(Index count) const;
  [[nodiscard]] std::vector<std::string> gather_all(const std::string& bytes) const;
  /// Both need several ranks. Each sends `counts[r]` items to rank r, in the order of the ranks.
  [[nodiscard]] std::vector<int> exchange_counts(const std::vector<int>& counts) const;
  void exchange(const void* sent, const std::vector<int>& counts, void* received,
                const std::vector<int>& received_counts, int item_bytes) const;

  /// Throws on every rank the failure of the lowest rank that has one.
  void agree(const std::optional<std::string>& failure) const;

  /// Runs `action`, which must not communicate. If it throws on any rank, all ranks throw.
  template <class Action>
  void together(const Action& action) const {
    agree(failure_of(action));
  }

  template <class Action>
  void on_root(const Action& action) const {
    together([&] {
      if (is_root()) action();
    });
  }

 private:
  void reduce(void* values, std::size_t count, MPI_Datatype type, MPI_Op operation) const;

  std::shared_ptr<MPI_Comm> handle_;
  int rank_ = 0;
  int size_ = 1;
};

}  // namespace podleap
