#pragma once

// What the ranks' bindings add up to. Everything here is collective and throws on every rank.

#include <string>
#include <vector>

#include "fields/binding.hpp"
#include "fields/layout.hpp"
#include "mpi/communicator.hpp"
#include "mpi/slab.hpp"

namespace podleap {

/// The fields bound on any rank, each just large enough for the points that the ranks hold.
Layout survey(const std::vector<Binding>& bindings, const Communicator& comm);

/// Throws unless `bound` has exactly the fields and shapes of `expected`, which `owner` names.
void check_against(const Layout& bound, const Layout& expected, const std::string& owner);

/// Throws unless every point of every field is in the slab of exactly one rank.
void check_tiling(const Layout& layout, const Slab& slab, const Communicator& comm);

}  // namespace podleap
