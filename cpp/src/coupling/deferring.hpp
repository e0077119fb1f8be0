#pragma once

#include <exception>

#include "parallel/guest.hpp"
#include "podleap/host_fields.hpp"

namespace podleap {

/// For a call that does not communicate: its failure waits for the next one that does.
template <class Action>
void report_failure_of(HostFields& host, const Action& action) {
  try {
    quietly(action);
  } catch (const std::exception& error) {
    host.fail(error.what());
  }
}

}  // namespace podleap
