// podleap inside a wary host, which traps floating-point exceptions and has traffic of its own.

#include <dlfcn.h>
#include <malloc.h>
#include <mpi.h>

#include <cfenv>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <limits>
#include <podleap/podleap.hpp>
#include <string>
#include <vector>

#include "check.hpp"
#include "toy.hpp"

#ifdef __SANITIZE_ADDRESS__
extern "C" std::size_t __sanitizer_get_current_allocated_bytes();
#endif

namespace {

double bytes_in_use() {
#ifdef __SANITIZE_ADDRESS__
  return __sanitizer_get_current_allocated_bytes();
#else
  return mallinfo2().uordblks + mallinfo2().hblkhd;
#endif
}

bool has_loaded(const std::string& library) {
  std::ifstream maps("/proc/self/maps");
  return std::string(std::istreambuf_iterator(maps), {}).find(library) != std::string::npos;
}

auto threads() { return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}); }

/// That of the host's own BLAS, if podleap shares it.
int blas_threads() {
  const auto ask = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "openblas_get_num_threads"));
  return ask == nullptr ? 0 : ask();
}

/// Leaps this many times. Every hundredth leap blows up, and must be rolled back.
void leap(Coupler& coupler, Toy& toy, double& time, int leaps) {
  bool replaying = false;
  for (int done = 0; done < leaps;) {
    const double dt = coupler.limit_step(time, 1);
    toy.step(dt);
    time += dt;
    const bool spoilt = coupler.on_probation() && !replaying && done % 100 == 50;
    if (spoilt)
      toy.fields[2][0] = done % 200 == 50 ? std::numeric_limits<double>::signaling_NaN() : 1e29;
    CHECK(coupler.due(time));
    const Event& event = coupler.advance(time);
    CHECK((event.kind == EventKind::rollback) == (spoilt || replaying));
    time = event.time;
    replaying = event.replay && event.on_probation;
    done += event.kind == EventKind::leap && !event.replay;
  }
}

void be_a_host(const std::string& fixtures, Toy toy) {
  const int traps = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW, blas = blas_threads();
  const auto started_threads = threads();
  feenableexcept(traps);
  std::fesetround(FE_UPWARD);

  Coupler coupler(fixtures + "/linear", MPI_COMM_WORLD);
  toy.bind(coupler);
  coupler.set("longest_leap", 8);
  coupler.set("dns_snapshots", 2);
  double time = 0;
  leap(coupler, toy, time, 100);
  // A leak grows in every block. MPI enlarges a pool of its own now and then.
  int growing_blocks = 0;
  for (int block = 0; block < 10; ++block) {
    const double before = bytes_in_use();
    leap(coupler, toy, time, 1000);
    growing_blocks += bytes_in_use() > before + 1000;
  }
  CHECK(growing_blocks <= 3);

  Model network(fixtures + "/network", MPI_COMM_WORLD);
  const std::vector<double> huge(network.window() * network.modes(), 3e38);
  std::vector<double> future(5 * network.modes());
  network.rollout(huge.data(), 1, 5, future.data());
  CHECK(!has_loaded("libtorch"));

#ifdef WITH_TORCHSCRIPT
  Model scripted(fixtures + "/network", MPI_COMM_WORLD, Engine::torchscript);
  scripted.rollout(huge.data(), 1, 5, future.data());
  CHECK(has_loaded("libtorch"));
  CHECK(dlsym(RTLD_DEFAULT, "sgemm_") == nullptr || blas > 0);
#endif

  CHECK(fegetexcept() == traps);
  CHECK(std::fegetround() == FE_UPWARD);
  CHECK(blas_threads() == blas);
  CHECK(threads() == started_threads);
  fedisableexcept(traps);
  std::fesetround(FE_TONEAREST);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, ranks = 0, received = -1, arrived = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  // It would catch any message that podleap sent on the host's communicator.
  MPI_Request anything = MPI_REQUEST_NULL;
  MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &anything);

  be_a_host(argv[1], {.first = 6 * rank / ranks, .rows = 6 / ranks});

  MPI_Test(&anything, &arrived, MPI_STATUS_IGNORE);
  CHECK(arrived == 0);
  MPI_Send(&rank, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
  MPI_Wait(&anything, MPI_STATUS_IGNORE);
  CHECK(received == rank);
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_get_errhandler(MPI_COMM_WORLD, &handler);
  CHECK(handler == MPI_ERRORS_ARE_FATAL);
  MPI_Errhandler_free(&handler);
  MPI_Finalize();
  return failures;
}
