#include "case_fields.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "fixedFluxPressureFvPatchScalarField.H"
#include "fixedValueFvPatchFields.H"
#include "fvMatrices.H"
#include "fvcSurfaceIntegrate.H"
#include "gaussLaplacianScheme.H"
#include "processorPolyPatch.H"
#include "syncTools.H"
#include "volFields.H"
#include "zeroGradientFvPatchFields.H"

namespace podleap::foam {
namespace {

using namespace Foam;

/// podleap's order of a symmetric tensor's components, and OpenFOAM's number of each.
constexpr std::array<const char*, 6> polymer_names{"xx", "xy", "yy", "zz", "xz", "yz"};
constexpr std::array<direction, 6> polymer_order{0, 1, 3, 5, 2, 4};

/// Those that a restart reads: what the solver insists on, the flux, and a scheme's own memory.
wordList restart_fields(const fvMesh& mesh) {
  wordList names;
  for (const word& name : mesh.thisDb().sortedToc()) {
    const regIOobject& object = *mesh.cfindIOobject(name);
    const bool is_field =
        object.type().ends_with("Field") &&
        (object.type().starts_with("vol") || object.type() == surfaceScalarField::typeName);
    const bool needed =
        object.readOpt() == IOobject::MUST_READ || name == "phi" || name.starts_with("ddt0(");
    if (is_field && needed && !name.ends_with("_0")) names.push_back(name);
  }
  return names;
}

FieldView view_of(std::vector<double>& values) {
  return {values.data(), {static_cast<Index>(values.size())}};
}

}  // namespace

CaseFields::CaseFields(const fvMesh& mesh, const dictionary& entries)
    : mesh_(mesh), cells_(Numbering::of_cells(mesh)), faces_(Numbering::of_faces(mesh)) {
  find_polymer(entries);
  wordList names = entries.getOrDefault("fields", restart_fields(mesh));
  if (!polymer_name_.empty()) names.push_uniq(polymer_name_);
  for (const word& name : names) add(name);
}

void CaseFields::find_polymer(const dictionary& entries) {
  const auto* properties = mesh_.cfindObject<IOdictionary>("turbulenceProperties");
  const dictionary* laminar = properties == nullptr ? nullptr : properties->findDict("laminar");
  if (const dictionary* given = entries.findDict("polymer")) {
    polymer_name_ = given->get<word>("field");
    polymer_form_ = polymer_variable_named(given->get<word>("variable"));
    polymer_form_.modulus = given->getOrDefault<scalar>("modulus", 1);
    polymer_form_.rest = given->getOrDefault<scalar>("rest", 1);
    polymer_form_.extensibility = given->getOrDefault<scalar>("extensibility", 0);
  } else if (laminar != nullptr && laminar->getOrDefaultCompat<word>(
                                       "model", {{"laminarModel", -2006}}, "") == "Maxwell") {
    const dictionary& maxwell = laminar->optionalSubDict("MaxwellCoeffs");
    polymer_name_ = "sigma";
    polymer_form_.modulus = -dimensionedScalar("nuM", dimViscosity, maxwell).value() /
                            dimensionedScalar("lambda", dimTime, maxwell).value();
  }

  if (!polymer_name_.empty() && !mesh_.foundObject<volSymmTensorField>(polymer_name_))
    throw Error("the polymer's field \"" + polymer_name_ +
                "\" is not a volSymmTensorField of this solver.");
}

void CaseFields::add(const word& name) {
  // The next step discards the oldest level. Any newer one is a part of the state.
  const auto with_levels = [&](auto* field, const auto& add_level) {
    if (field == nullptr) return false;
    add_level(*field);
    for (auto* level = field; level->nOldTimes() > 1;) add_level(*(level = &level->oldTime()));
    return true;
  };
  const auto cells = [&](auto& level) { add_cells(level, name); };
  const auto faces = [&](auto& level) { add_faces(level, name); };
  if (with_levels(mesh_.getObjectPtr<volScalarField>(name), cells) ||
      with_levels(mesh_.getObjectPtr<volVectorField>(name), cells) ||
      with_levels(mesh_.getObjectPtr<volSymmTensorField>(name), cells) ||
      with_levels(mesh_.getObjectPtr<volTensorField>(name), cells) ||
      with_levels(mesh_.getObjectPtr<surfaceScalarField>(name), faces))
    return;
  std::string known;
  for (const word& field : restart_fields(mesh_)) known += " " + field;
  throw Error("this solver has no cell field or flux \"" + name + "\". It restarts from:" + known +
              ".");
}

template <class Type>
void CaseFields::add_cells(GeometricField<Type, fvPatchField, volMesh>& field, const word& group) {
  const bool is_polymer = field.name() == polymer_name_, planar = mesh_.solutionD()[vector::Z] < 0;

  std::vector<std::pair<direction, Component*>> parts;
  for (int number = 0; number < (is_polymer && planar ? 3 : pTraits<Type>::nComponents); ++number) {
    const direction index = is_polymer ? polymer_order.at(number) : number;
    if (!is_polymer && component(mesh_.validComponents<Type>(), index) < 0) continue;
    components_.push_back({field.name() + pTraits<Type>::componentNames[index], group, &cells_,
                           is_polymer ? number : -1, std::vector<double>(mesh_.nCells())});
    parts.emplace_back(index, &components_.back());
  }
  const auto read = [&field, parts] {
    for (const auto& [index, part] : parts)
      forAll(field, cell) part->values[cell] = component(field[cell], index);
  };
  const auto write = [&field, parts] {
    field.timeIndex() = field.time().timeIndex();  // Or a change would shift the old levels now.
    auto& cells = field.primitiveFieldRef();
    for (const auto& [index, part] : parts)
      forAll(cells, cell) setComponent(cells[cell], index) = part->values[cell];
    // That condition has a value only once the solver has given it a flux.
    field.boundaryFieldRef().evaluate_if(
        [](const auto& patch) { return !isA<fixedFluxPressureFvPatchScalarField>(patch); });
  };
  levels_.push_back(
      {read, write, [&field, group] { return field.name() == group && field.write(); }});
}

void CaseFields::add_faces(surfaceScalarField& field, const word& group) {
  components_.push_back(
      {field.name(), group, &faces_, -1, std::vector<double>(faces_.local.size())});
  std::vector<double>& values = components_.back().values;
  const bool oriented = field.is_oriented();
  const auto read = [this, &field, &values, oriented] {
    scalarField all(field.primitiveField());
    all.resize(mesh_.nFaces());
    for (const auto& patch : field.boundaryField())
      std::copy(patch.begin(), patch.end(), all.begin() + patch.patch().start());
    for (std::size_t n = 0; n < values.size(); ++n)
      values[n] = (oriented ? faces_.signs[n] : 1) * all[faces_.local[n]];
  };
  const auto write = [this, &field, &values, oriented] {
    scalarField all(mesh_.nFaces(), Zero);
    for (std::size_t n = 0; n < values.size(); ++n)
      all[faces_.local[n]] = (oriented ? faces_.signs[n] : 1) * values[n];
    // Of a face between two ranks, one holds the value and the other zero.
    scalarField across(SubList<scalar>(all, mesh_.nBoundaryFaces(), mesh_.nInternalFaces()));
    syncTools::swapBoundaryFaceList(mesh_, across);
    field.timeIndex() = field.time().timeIndex();
    field.primitiveFieldRef() = SubList<scalar>(all, mesh_.nInternalFaces());
    for (auto& patch : field.boundaryFieldRef()) {
      const label start = patch.patch().start();
      const double share = !isType<processorPolyPatch>(patch.patch().patch()) ? 0
                           : oriented                                         ? -1
                                                                              : 1;
      forAll(patch, face) patch[face] =
          all[start + face] + share * across[start + face - mesh_.nInternalFaces()];
    }
  };
  levels_.push_back(
      {read, write, [&field, group] { return field.name() == group && field.write(); }});
}

void CaseFields::bind_to(HostFields& host) {
  std::vector<FieldView> polymer;
  const auto place = [](Numbering& places, const std::string& group) {
    return Placement{{}, places.global, group, view_of(places.weights)};
  };
  for (Component& part : components_) {
    part.in_polymer < 0
        ? host.bind(part.name, view_of(part.values), place(*part.places, part.group))
        : polymer.push_back(view_of(part.values));
  }
  if (polymer.empty()) return;
  PolymerViews views{polymer[0], polymer[1], polymer[2]};
  if (polymer.size() == 6)
    views = {polymer[0], polymer[1], polymer[2], polymer[3], polymer[4], polymer[5]};
  host.bind_polymer(polymer_form_, views, place(cells_, "polymer"));
}

void CaseFields::set_points(Recorder& recorder) {
  for (const Component& part : components_) {
    if (part.in_polymer > 0) continue;
    const vectorField& centres = part.places == &cells_ ? mesh_.cellCentres() : mesh_.faceCentres();
    std::vector<std::vector<double>> axes(3);
    for (const label local : part.places->local) {
      for (direction axis = 0; axis < 3; ++axis) axes[axis].push_back(centres[local][axis]);
    }
    recorder.set_coordinates(part.in_polymer < 0 ? part.name : "polymer", axes);
  }
}

void CaseFields::read() {
  for (const Level& level : levels_) level.read();
}

void CaseFields::write() const {
  // Fluxes first, since boundary conditions ask which way they go.
  for (auto level = levels_.rbegin(); level != levels_.rend(); ++level) level->write();
}

void CaseFields::project_flux() const {
  auto* flux = mesh_.getObjectPtr<surfaceScalarField>("phi");
  const auto* pressure =
      mesh_.cfindObject<volScalarField>(mesh_.foundObject<volScalarField>("p_rgh") ? "p_rgh" : "p");
  if (flux == nullptr || pressure == nullptr || flux->dimensions() != dimVolume / dimTime) return;
  wordList conditions;
  for (const auto& patch : pressure->boundaryField())
    conditions.push_back(patch.fixesValue() ? fixedValueFvPatchScalarField::typeName
                                            : zeroGradientFvPatchScalarField::typeName);
  volScalarField potential(IOobject("podleapPotential", mesh_.time().timeName(), mesh_), mesh_,
                           dimensionedScalar(dimArea / dimTime, Zero), conditions);
  mesh_.setFluxRequired(potential.name());
  fvScalarMatrix equation(fv::gaussLaplacianScheme<scalar, scalar>::fvmLaplacianUncorrected(
                              mesh_.magSf(), mesh_.nonOrthDeltaCoeffs(), potential) ==
                          fvc::surfaceIntegrate(*flux));
  equation.setReference(UPstream::master() ? 0 : -1, 0);
  // What is left is small already, and a solver's tolerance is relative to that.
  dictionary solver;
  solver.add("solver", "PCG");
  solver.add("preconditioner", "DIC");
  solver.add("tolerance", 1e-6);
  solver.add("log", 0);
  equation.solve(solver);
  *flux -= equation.flux();
}

void CaseFields::write_forecast(Coupler& coupler, double time) {
  std::deque<Component> present = components_;
  std::map<std::string, FieldView> outputs;
  for (Component& part : components_)
    outputs.emplace(part.in_polymer < 0 ? part.name : polymer_names.at(part.in_polymer),
                    view_of(part.values));
  coupler.fields_at(time, outputs);
  write();
  for (const Level& level : levels_) level.store();
  for (std::size_t n = 0; n < present.size(); ++n)
    std::copy(present[n].values.begin(), present[n].values.end(), components_[n].values.begin());
}

}  // namespace podleap::foam
