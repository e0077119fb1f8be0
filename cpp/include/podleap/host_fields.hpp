#pragma once

#include <mpi.h>

#include <memory>
#include <string>

#include "podleap/field.hpp"

namespace podleap {

class StateMap;

/// The calls with which a host shows its memory to a Coupler, a Recorder or a Model.
///
/// They do not communicate, so a rank that owns nothing may leave them out. On several ranks a
/// bad argument does not throw here, which would leave the others waiting: the next collective
/// call throws it on every rank. Memory must stay valid until it is bound again or unused.
class HostFields {
 public:
  HostFields(const HostFields&) = delete;
  HostFields& operator=(const HostFields&) = delete;

  /// Binding a name again replaces its view.
  void bind(const std::string& name, const FieldView& view, const Placement& placement = {});

  /// The polymer is recorded and reduced as the fields Sxx, Sxy, ... of the square root of C.
  void bind_polymer(PolymerVariable variable, const PolymerViews& views,
                    const Placement& placement = {});

  /// Reports a failure on this rank in the same way as a bad argument to `bind`.
  void fail(const std::string& message);

 protected:
  explicit HostFields(MPI_Comm comm);
  ~HostFields();
  [[nodiscard]] StateMap& state_map() const { return *state_map_; }

 private:
  std::unique_ptr<StateMap> state_map_;
};

}  // namespace podleap
