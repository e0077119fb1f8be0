#include "learn/state_sketch.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/hash.hpp"

namespace podleap {

void StateSketch::prepare(const StateMap& state) {
  constexpr Index longest = 1024;
  const auto& fields = state.layout().fields;
  const auto groups = state.layout().group_numbers();
  std::vector<Index> sizes(state.layout().group_count()), first_in_group;
  for (std::size_t field = 0; field < fields.size(); ++field)
    first_in_group.push_back(
        std::exchange(sizes[groups[field]], sizes[groups[field]] + product(fields[field].shape)));
  lengths_.clear();
  for (const Index size : sizes) lengths_.push_back(std::min(size, longest));
  std::vector<Index> starts(sizes.size());
  std::exclusive_scan(lengths_.begin(), lengths_.end(), starts.begin(), Index{0});

  factors_ = state.weights(1);
  places_.resize(factors_.size());
  std::size_t field = 0, local = 0;
  for (const auto& run : state.slab().runs()) {
    for (Index index = run.first; index < run.first + run.count; ++index, ++local) {
      while (index >= fields[field].offset + product(fields[field].shape)) ++field;
      // Neighbours never share a sum, and a group that is short enough loses nothing.
      const Index point = first_in_group[field] + index - fields[field].offset,
                  length = lengths_[groups[field]];
      const auto turn = static_cast<Index>(hash(1, point / length) % length);
      places_[local] = static_cast<std::int32_t>(starts[groups[field]] + (point + turn) % length);
      factors_[local] = std::sqrt(factors_[local] * fields[field].multiplicity()) *
                        ((hash(2, point) & 1) == 0 ? 1 : -1);
    }
  }
  revision_ = state.revision();
}

StateSketch::Sums StateSketch::of(const StateMap& state, std::span<const double> slab) {
  if (revision_ != state.revision()) prepare(state);
  const Index length = std::reduce(lengths_.begin(), lengths_.end());
  const auto groups = state.layout().group_numbers();
  std::vector<double> sums(length + lengths_.size());
  for (std::size_t field = 0; const auto& [first, count] : state.field_parts()) {
    double square = 0;
    for (Index n = first; n < first + count; ++n) {
      const double value = factors_[n] * slab[n];
      sums[places_[n]] += value;
      square += value * value;
    }
    sums[length + groups[field++]] += square;
  }
  state.comm().sum(sums);
  std::vector<double> norms(sums.begin() + length, sums.end());
  for (double& norm : norms) norm = std::sqrt(norm);
  sums.resize(length);
  return {.values = std::move(sums), .lengths = lengths_, .norms = std::move(norms)};
}

}  // namespace podleap
