#pragma once

#include <bit>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "mpi/slab.hpp"
#include "support/hash.hpp"

namespace podleap {

/// A slab's part of the checksums of `rows` rows of an array. The parts of all slabs add up to
/// the whole, however the array is split.
template <class Real>
std::vector<std::uint64_t> row_checksums(const std::string& array, Index first_row, Index rows,
                                         const Slab& slab, const Real* values) {
  using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
  std::vector<std::uint64_t> sums(rows);
  for (Index row = 0; row < rows; ++row) {
    const std::uint64_t salt = hash(hash_bytes(array), first_row + row);
    std::uint64_t sum = 0;
    for (const auto& run : slab.runs()) {
      for (Index column = run.first; column < run.first + run.count; ++column) {
        sum += hash(salt + std::bit_cast<Bits>(*values++), column);
      }
    }
    sums[row] = sum;
  }
  return sums;
}

}  // namespace podleap
