#pragma once

#include <cblas.h>

namespace podleap {

#ifdef PODLEAP_PRIVATE_BLAS
#define PODLEAP_BLAS(name) scipy_cblas_##name
#else
#define PODLEAP_BLAS(name) cblas_##name
#endif

struct Blas {
  decltype(&PODLEAP_BLAS(dgemv)) dgemv;
  decltype(&PODLEAP_BLAS(dgemm)) dgemm;
};

/// The site's BLAS, as the host has set it. In a wheel, our own copy on one thread, loaded now.
const Blas& blas();

}  // namespace podleap
