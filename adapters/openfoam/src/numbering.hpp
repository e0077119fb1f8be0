#pragma once

#include <podleap/field.hpp>
#include <vector>

#include "fvMesh.H"

namespace podleap::foam {

/// This rank's cells or faces, numbered as in the whole mesh, so that a model or a checkpoint
/// serves any decomposition.
struct Numbering {
  /// Where each lies in this rank's mesh, and its number in the whole one.
  std::vector<Foam::label> local;
  std::vector<Index> global;
  std::vector<double> weights;
  /// -1 for a face that points the other way in the whole mesh.
  std::vector<double> signs;

  static Numbering of_cells(const Foam::fvMesh& mesh);
  /// Faces of empty patches hold no values. One between two ranks belongs to one of them.
  static Numbering of_faces(const Foam::fvMesh& mesh);
};

}  // namespace podleap::foam
