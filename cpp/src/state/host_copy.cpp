#include "state/host_copy.hpp"

#include "parallel/failure.hpp"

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

}  // namespace

void HostCopy::settle() {
  for (Part& part : parts_) part.map->settle();
}

void HostCopy::capture() {
  settle();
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

void HostCopy::put_back() {
  settle();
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
