#include "support/blas.hpp"

#ifdef PODLEAP_PRIVATE_BLAS

#include <sched.h>

#include <future>

#include "support/shared_library.hpp"

namespace podleap {
namespace {

/// OpenBLAS starts a thread for each core that its loader may run on, and hosts own their cores.
/// So a thread that may run on only one loads it.
Blas load() {
  cpu_set_t one_core{};
  CPU_SET(sched_getcpu(), &one_core);
  sched_setaffinity(0, sizeof one_core, &one_core);
  const SharedLibrary library("libscipy_openblas.so", "OpenBLAS", "Install podleap again.");
  library.find<void (*)(int)>("scipy_openblas_set_num_threads")(1);
  return {.dgemv = library.find<decltype(Blas::dgemv)>("scipy_cblas_dgemv"),
          .dgemm = library.find<decltype(Blas::dgemm)>("scipy_cblas_dgemm"),
          .dsyrk = library.find<decltype(Blas::dsyrk)>("scipy_cblas_dsyrk"),
          .dsyevd = library.find<lapack::Dsyevd*>("scipy_dsyevd_"),
          .dgesvd = library.find<lapack::Dgesvd*>("scipy_dgesvd_"),
          .dgeev = library.find<lapack::Dgeev*>("scipy_dgeev_"),
          .dgeqrf = library.find<lapack::Dgeqrf*>("scipy_dgeqrf_"),
          .dgesv = library.find<lapack::Dgesv*>("scipy_dgesv_")};
}

}  // namespace

const Blas& blas() {
  static const Blas loaded = std::async(std::launch::async, load).get();
  return loaded;
}

}  // namespace podleap

#else

extern "C" {
podleap::lapack::Dsyevd dsyevd_;
podleap::lapack::Dgesvd dgesvd_;
podleap::lapack::Dgeev dgeev_;
podleap::lapack::Dgeqrf dgeqrf_;
podleap::lapack::Dgesv dgesv_;
}

const podleap::Blas& podleap::blas() {
  static const Blas linked{.dgemv = cblas_dgemv,
                           .dgemm = cblas_dgemm,
                           .dsyrk = cblas_dsyrk,
                           .dsyevd = dsyevd_,
                           .dgesvd = dgesvd_,
                           .dgeev = dgeev_,
                           .dgeqrf = dgeqrf_,
                           .dgesv = dgesv_};
  return linked;
}

#endif
