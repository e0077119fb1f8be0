#pragma once

#include "fields/eigenvalues.hpp"
#include "podleap/field.hpp"

namespace podleap {

/// Throws unless the form's constants make sense.
void check_form(const PolymerForm& form);

void check_components(Index count);

/// Replaces the host's variable by S, the symmetric square root of C or, if C is bounded, of
/// C / (1 - tr C / L^2). Returns false if some tr C is beyond the bound.
[[nodiscard]] bool to_root(const PolymerForm& given, const Tensors& tensors);

/// The reverse, for any symmetric S: its eigenvalues are first raised to `floor`, and as far as
/// needed for C to stay positive definite and within its bound once rounded to `stored`.
void from_root(const PolymerForm& given, Scalar stored, double floor, const Tensors& tensors);

}  // namespace podleap
