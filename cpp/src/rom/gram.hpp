#pragma once

#include "podleap/field.hpp"

namespace podleap {

/// Adds x x^T to the lower triangle of `gram` (rows, rows), for x of (rows, width). Products are in
/// float32, on the widest vectors that the processor has, which BLAS does not always recognise.
void add_gram(const float* x, Index rows, Index width, double* gram, Index threads);

}  // namespace podleap
