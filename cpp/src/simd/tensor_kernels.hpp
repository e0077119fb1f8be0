#pragma once

#include "jacobi.hpp"
#include "podleap/field.hpp"
#include "podleap/instruction_set.hpp"

namespace podleap::simd {

/// Eigenvalues of the polymer's tensors, whose components lie `stride` apart from xx on.
struct TensorKernels {
  /// x = exp(min(x, largest) / 2)
  void (*root_of_exponential)(double* values, Index count, double largest);
  /// The eigenvalues of [[xx, xy], [xy, yy]].
  void (*split_planar)(const double* xx, Index stride, Index count, double* larger,
                       double* smaller);
  /// Gives the same tensors other eigenvalues.
  void (*rebuild_planar)(double* xx, Index stride, Index count, const double* larger,
                         const double* smaller);
  /// The same two for six components, which are laid out alike.
  void (*split_spatial)(const double* xx, Index stride, Index count,
                        numerics::Eigensystems<double>& out);
  void (*rebuild_spatial)(double* xx, Index stride, Index count,
                          const numerics::Eigensystems<double>& systems);
};

template <InstructionSet>
const TensorKernels& tensor_kernels_for();

/// Those for podleap::instruction_set(), as it was at the first call.
const TensorKernels& tensor_kernels();

}  // namespace podleap::simd
