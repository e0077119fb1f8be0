#include "numbering.hpp"

#include <algorithm>
#include <podleap/error.hpp>

#include "emptyPolyPatch.H"
#include "labelIOList.H"
#include "processorPolyPatch.H"
#include "volMesh.H"

namespace podleap::foam {
namespace {

using namespace Foam;

/// As decomposePar has left it beside the mesh, or `first`, `first` + 1, ... in a serial run.
labelList addressing(const fvMesh& mesh, const word& name, label size, label first) {
  if (!UPstream::parRun()) return identity(size, first);
  const labelIOList read(IOobject(name, mesh.facesInstance(), polyMesh::meshSubDir, mesh,
                                  IOobject::READ_IF_PRESENT, IOobject::NO_WRITE, false));
  if (returnReduceOr(read.size() != size))
    throw Error("the decomposed mesh lacks its " + name +
                ". Reconstruct it, and run decomposePar again.");
  return read;
}

}  // namespace

Numbering Numbering::of_cells(const fvMesh& mesh) {
  const labelList whole = addressing(mesh, "cellProcAddressing", mesh.nCells(), 0),
                  own = identity(mesh.nCells());
  return {{own.begin(), own.end()},
          {whole.begin(), whole.end()},
          {mesh.V().begin(), mesh.V().end()},
          std::vector<double>(own.size(), 1)};
}

Numbering Numbering::of_faces(const fvMesh& mesh) {
  // These count from 1, and are negative where a face is turned.
  const labelList whole = addressing(mesh, "faceProcAddressing", mesh.nFaces(), 1);
  std::vector<bool> held(mesh.nFaces(), true);
  std::vector<std::pair<label, label>> gaps;  // the first face and the size of each empty patch
  for (const polyPatch& patch : mesh.boundaryMesh()) {
    const bool empty = isA<emptyPolyPatch>(patch), shared = isType<processorPolyPatch>(patch);
    label first = labelMax;
    for (const label face : patch.range()) {
      held[face] = !empty && !(shared && whole[face] < 0);
      first = min(first, mag(whole[face]));
    }
    if (empty)
      gaps.emplace_back(returnReduce(first, minOp<label>()),
                        returnReduce(patch.size(), sumOp<label>()));
  }
  Numbering faces;
  for (label face = 0; face < mesh.nFaces(); ++face) {
    if (!held[face]) continue;
    Index number = mag(whole[face]) - 1;
    for (const auto& [first, size] : gaps) number -= first < mag(whole[face]) ? size : 0;
    faces.local.push_back(face);
    faces.global.push_back(number);
    // A flux grows with its face, so this weighs each velocity by its area.
    faces.weights.push_back(1 / (mag(mesh.faceAreas()[face]) + VSMALL));
    faces.signs.push_back(whole[face] < 0 ? -1 : 1);
  }
  return faces;
}

}  // namespace podleap::foam
