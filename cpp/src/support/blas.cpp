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
          .dgemm = library.find<decltype(Blas::dgemm)>("scipy_cblas_dgemm")};
}

}  // namespace

const Blas& blas() {
  static const Blas loaded = std::async(std::launch::async, load).get();
  return loaded;
}

}  // namespace podleap

#else

const podleap::Blas& podleap::blas() {
  static const Blas linked{.dgemv = cblas_dgemv, .dgemm = cblas_dgemm};
  return linked;
}

#endif
