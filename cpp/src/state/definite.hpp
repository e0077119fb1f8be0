#pragma once

#include "state/state_map.hpp"

namespace podleap {

/// Collective. A solver may lose definiteness here and there. Throws if the polymer lacks it at
/// most points, as it does when its components are mixed up.
void check_definite(const StateMap& state);

}  // namespace podleap
