#pragma once

#include <cblas.h>

#include <type_traits>

#include "podleap/field.hpp"

#ifdef PODLEAP_PRIVATE_BLAS
#define PODLEAP_BLAS(name) scipy_cblas_##name
#else
#define PODLEAP_BLAS(name) cblas_##name
#endif

namespace podleap {

/// Hosts own their cores, so the wheel's private BLAS keeps to one thread. A system BLAS is
/// shared with the host, and stays as the host set it.
inline void prepare_blas() {
#ifdef PODLEAP_PRIVATE_BLAS
  scipy_openblas_set_num_threads(1);
#endif
}

/// out (rows, columns) = left (rows, inner) times right, or its transpose. All are row-major.
template <class Real>
void multiply(Index rows, Index columns, Index inner, const Real* left, Index left_stride,
              const Real* right, Index right_stride, bool transpose_right, Real* out,
              Index out_stride) {
  const auto narrow = [](Index value) { return static_cast<int>(value); };
  const auto call = [&](auto gemv, auto gemm) {
    if (rows == 1) {
      gemv(CblasRowMajor, transpose_right ? CblasNoTrans : CblasTrans,
           narrow(transpose_right ? columns : inner), narrow(transpose_right ? inner : columns), 1,
           right, narrow(right_stride), left, 1, 0, out, 1);
    } else {
      gemm(CblasRowMajor, CblasNoTrans, transpose_right ? CblasTrans : CblasNoTrans, narrow(rows),
           narrow(columns), narrow(inner), 1, left, narrow(left_stride), right,
           narrow(right_stride), 0, out, narrow(out_stride));
    }
  };
  if constexpr (std::is_same_v<Real, float>) {
    call(PODLEAP_BLAS(sgemv), PODLEAP_BLAS(sgemm));
  } else {
    call(PODLEAP_BLAS(dgemv), PODLEAP_BLAS(dgemm));
  }
}

}  // namespace podleap
