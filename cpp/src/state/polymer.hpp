#pragma once

#include "podleap/field.hpp"

namespace podleap {

/// Symmetric tensors of 3, 4 or 6 components, in the order of `polymer_components`.
/// Component c of tensor i is values[c * stride + i].
struct Tensors {
  double* values;
  Index stride;
  int components;
  Index count;
};

/// Replaces the host's variable by S, the symmetric square root of C.
void to_root(PolymerVariable variable, const Tensors& tensors);

/// The reverse, for any symmetric S: its eigenvalues are first raised to `floor`, and as far as
/// needed for C to stay positive definite once rounded to `stored`.
void from_root(PolymerVariable variable, Scalar stored, double floor, const Tensors& tensors);

}  // namespace podleap
