#pragma once

#include "parallel/failure.hpp"
#include "parallel/guest.hpp"
#include "podleap/host_fields.hpp"

namespace podleap {

/// For a call that does not communicate: its failure waits for the next one that does.
template <class Action>
void report_failure_of(HostFields& host, const Action& action) {
  if (const auto failure = failure_of([&] { quietly(action); })) host.fail(*failure);
}

}  // namespace podleap
