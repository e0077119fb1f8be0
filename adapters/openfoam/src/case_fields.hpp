#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <podleap/podleap.hpp>
#include <string>
#include <vector>

#include "numbering.hpp"
#include "surfaceFields.H"

namespace podleap::foam {

/// Copies of a case's fields, one array for each component, since OpenFOAM moves its own memory.
class CaseFields {
 public:
  /// Takes the entries `fields` and `polymer` from `entries`.
  CaseFields(const Foam::fvMesh& mesh, const Foam::dictionary& entries);

  void bind_to(HostFields& host);
  void set_points(Recorder& recorder);
  /// From the solver's fields.
  void read();
  /// Back into them, with their boundary values.
  void write() const;
  /// Removes the divergence that the modes' precision has left in an incompressible flux.
  void project_flux() const;
  /// Writes the forecast for `time` into the present time's folder, and leaves the fields as they
  /// were.
  void write_forecast(Coupler& coupler, double time);

 private:
  struct Component {
    std::string name, group;
    Numbering* places;
    /// Its place in the polymer's tensor, or -1.
    int in_polymer;
    std::vector<double> values;
  };
  /// One time level of one field.
  struct Level {
    std::function<void()> read, write, store;
  };

  void find_polymer(const Foam::dictionary& entries);
  void add(const Foam::word& name);
  template <class Type>
  void add_cells(Foam::GeometricField<Type, Foam::fvPatchField, Foam::volMesh>& field,
                 const Foam::word& group);
  void add_faces(Foam::surfaceScalarField& field, const Foam::word& group);

  const Foam::fvMesh& mesh_;
  Numbering cells_, faces_;
  Foam::word polymer_name_;
  PolymerForm polymer_form_{PolymerVariable::stress};

  std::deque<Component> components_;
  std::vector<Level> levels_;
};

}  // namespace podleap::foam
