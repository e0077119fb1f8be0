#include "fields/host_copy.hpp"

#include <algorithm>
#include <cmath>

#include "support/failure.hpp"
#include "support/hash.hpp"

namespace podleap {
namespace {

/// Calls `move(binding, component, block, its place in the copy)`.
template <class Move>
void for_each_block(HostCopy::Part& part, const Move& move) {
  for (const StateMap::Block& block : part.map->blocks()) {
    for (int c = 0; c < block.components; ++c) {
      move(part.map->bindings()[block.binding], c, block, &part.values[block.in_slab.at(c)]);
    }
  }
}

Sketches sketches_of(const HostCopy::Part& part) {
  constexpr Index buckets = 64;
  const auto& fields = part.map->layout().fields;
  std::vector<double> sums(fields.size() * buckets);
  Index field = 0, local = 0;
  for (const auto& run : part.map->slab().runs()) {
    for (Index index = run.first; index < run.first + run.count; ++index) {
      while (field + 1 < std::ssize(fields) && index >= fields[field + 1].offset) ++field;
      const double value = part.values[local++];
      const std::uint64_t bits = hash(0, index - fields[field].offset);
      // Carried halos may hold anything.
      if (std::abs(value) < largest_value)
        sums[field * buckets + bits % buckets] += (bits >> 63) == 0 ? value : -value;
    }
  }
  part.map->comm().sum(sums);
  Sketches sketches;
  for (auto first = sums.begin(); const FieldLayout& one : fields) {
    sketches[one.name].assign(first, first + buckets);
    first += buckets;
  }
  return sketches;
}

}  // namespace

void HostCopy::prepare() {
  for (Part& part : parts_) part.map->prepare();
}

void HostCopy::capture() {
  prepare();
  parts_[0].map->comm().together([&] {
    for (Part& part : parts_) {
      part.revision = part.map->revision();
      part.values.resize(part.map->slab().size());
      for_each_block(part, [](const Binding& binding, int c, const auto& block, double* values) {
        simd::field_kernels().gather(binding.host_array(c, 0, {}), block.first, block.count,
                                     values);
      });
    }
  });
}

HostSketch HostCopy::sketch() const {
  return {.bound = sketches_of(parts_[0]), .carried = sketches_of(parts_[1])};
}

bool HostCopy::is_current() const {
  return std::ranges::all_of(
      parts_, [](const Part& part) { return part.revision == part.map->revision(); });
}

void HostCopy::put_back() {
  prepare();
  for (const Part& part : parts_) {
    if (part.revision == part.map->revision()) continue;
    refuse("cannot roll back: the ", part.name, " fields have changed in number, extents or place ",
           "since the leap. Repartition only outside probation.");
  }
  for (Part& part : parts_) {
    for_each_block(part, [](const Binding& binding, int c, const auto& block,
                            const double* values) {
      simd::field_kernels().scatter(binding.host_array(c, 0, {}), block.first, block.count, values);
    });
  }
}

}  // namespace podleap
