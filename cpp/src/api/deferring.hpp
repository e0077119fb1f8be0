#pragma once

#include "podleap/host_fields.hpp"
#include "support/failure.hpp"
#include "support/floating_point.hpp"

namespace podleap {

/// For a call that does not communicate: its failure waits for the next one that does.
template <class Action>
void report_failure_of(HostFields& host, const Action& action) {
  if (const auto failure = failure_of([&] { quietly(action); })) host.fail(*failure);
}

}  // namespace podleap
