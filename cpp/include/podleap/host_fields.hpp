#pragma once

#include <mpi.h>

#include <memory>
#include <string>

#include "podleap/field.hpp"

namespace podleap {

class HostCopy;
class StateMap;

/// The calls with which a host shows its memory to a Coupler, Recorder, Checkpoint or Model.
///
/// They do not communicate, so a rank that owns nothing may leave them out. On several ranks a
/// bad argument does not throw here, which would leave the others waiting: the next collective
/// call throws it on every rank. Memory must stay valid until it is bound again or unused.
class HostFields {
 public:
  virtual ~HostFields();
  HostFields(const HostFields&) = delete;
  HostFields& operator=(const HostFields&) = delete;

  /// Binding a name again replaces its view. A solver that swaps its buffers must do so before
  /// each sample, or podleap would read and write the wrong one.
  void bind(const std::string& name, const FieldView& view, const Placement& placement = {});

  /// The polymer is recorded and reduced as the fields Sxx, Sxy, ... of the square root of C.
  void bind_polymer(const PolymerForm& form, const PolymerViews& views,
                    const Placement& placement = {});

  /// Memory that a rollback restores and a checkpoint keeps, but no model reduces, such as the
  /// pressure. Without an offset or indices it is each rank's own, and may include halos; a
  /// checkpoint that holds it then needs the same partition to restart.
  void carry(const std::string& name, const FieldView& view, const Placement& placement = {});

  /// Reports a failure on this rank in the same way as a bad argument to `bind`.
  void fail(const std::string& message);

 protected:
  explicit HostFields(MPI_Comm comm);
  [[nodiscard]] StateMap& state_map() const { return *state_map_; }
  [[nodiscard]] HostCopy empty_copy() const;

 private:
  std::unique_ptr<StateMap> state_map_;
  std::unique_ptr<StateMap> carried_;
};

}  // namespace podleap
