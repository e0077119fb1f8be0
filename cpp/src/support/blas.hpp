#pragma once

#include <cblas.h>

#include <cstddef>

namespace podleap {

#ifdef PODLEAP_PRIVATE_BLAS
#define PODLEAP_BLAS(name) scipy_cblas_##name
#else
#define PODLEAP_BLAS(name) cblas_##name
#endif

/// LAPACK has no header that every site installs. Fortran adds the length of each text at the end.
namespace lapack {
using Int = const int*;
using Text = const char*;
using Dsyevd = void(Text, Text, Int, double*, Int, double*, double*, Int, int*, Int, int*,
                    std::size_t, std::size_t);
using Dgesvd = void(Text, Text, Int, Int, double*, Int, double*, double*, Int, double*, Int,
                    double*, Int, int*, std::size_t, std::size_t);
using Dgeev = void(Text, Text, Int, double*, Int, double*, double*, double*, Int, double*, Int,
                   double*, Int, int*, std::size_t, std::size_t);
using Dgeqrf = void(Int, Int, double*, Int, double*, double*, Int, int*);
using Dgesv = void(Int, Int, double*, Int, int*, double*, Int, int*);
}  // namespace lapack

struct Blas {
  decltype(&PODLEAP_BLAS(dgemv)) dgemv;
  decltype(&PODLEAP_BLAS(dgemm)) dgemm;
  decltype(&PODLEAP_BLAS(dsyrk)) dsyrk;
  lapack::Dsyevd* dsyevd;
  lapack::Dgesvd* dgesvd;
  lapack::Dgeev* dgeev;
  lapack::Dgeqrf* dgeqrf;
  lapack::Dgesv* dgesv;
};

/// The site's BLAS and LAPACK, as the host has set them. In a wheel, our own copy on one thread,
/// loaded now.
const Blas& blas();

}  // namespace podleap
