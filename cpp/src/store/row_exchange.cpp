#include "store/row_exchange.hpp"

#include <algorithm>
#include <climits>
#include <numeric>
#include <utility>

#include "support/failure.hpp"

namespace podleap {

RowExchange::RowExchange(Communicator comm, const Slab& slab, Index columns, int item_bytes)
    : comm_(std::move(comm)), item_bytes_(item_bytes), ours_(comm_.size()) {
  if (comm_.any(slab.size() > INT_MAX))
    refuse("a rank holds more than ", INT_MAX, " values of each snapshot. Use more ranks.");
  // Short rows are left to few ranks, which spares the file system.
  constexpr Index smallest_share = Index{1} << 18;
  const Index ranks = comm_.size();
  const Index width = std::max((columns + ranks - 1) / ranks, smallest_share);
  const Index first = std::min(comm_.rank() * width, columns);
  share_.append(first, std::min(width, columns - first));

  std::vector<Slab::Run> cut;
  std::vector<int> run_counts(ranks);
  for (const auto& run : slab.runs()) {
    for (Index at = run.first, end = run.first + run.count; at < end;) {
      const Index owner = at / width, count = std::min(end, (owner + 1) * width) - at;
      cut.push_back({.first = at - owner * width, .count = count});
      ++run_counts[owner];
      ours_[owner] += static_cast<int>(count);
      at += count;
    }
  }
  theirs_ = comm_.exchange_counts(ours_);
  const auto their_run_counts = comm_.exchange_counts(run_counts);
  comm_.together([&] {
    runs_.resize(std::reduce(their_run_counts.begin(), their_run_counts.end(), Index{0}));
    in_transit_.resize(share_.size() * item_bytes_);
    if (std::reduce(theirs_.begin(), theirs_.end(), Index{0}) != share_.size())
      refuse("the ranks' parts of a row overlap or leave a gap.");
  });
  comm_.exchange(cut.data(), run_counts, runs_.data(), their_run_counts, sizeof(Slab::Run));
}

void RowExchange::to_share(const char* slab, char* share) {
  comm_.exchange(slab, ours_, in_transit_.data(), theirs_, item_bytes_);
  const char* from = in_transit_.data();
  for (const auto& [first, count] : runs_) {
    std::copy_n(from, count * item_bytes_, share + first * item_bytes_);
    from += count * item_bytes_;
  }
}

void RowExchange::to_slab(const char* share, char* slab) {
  char* to = in_transit_.data();
  for (const auto& [first, count] : runs_)
    to = std::copy_n(share + first * item_bytes_, count * item_bytes_, to);
  comm_.exchange(in_transit_.data(), theirs_, slab, ours_, item_bytes_);
}

}  // namespace podleap
