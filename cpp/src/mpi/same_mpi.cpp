#include "mpi/same_mpi.hpp"

#include <mpi.h>

#include <cstdlib>
#include <vector>

#include "support/failure.hpp"

namespace podleap {
namespace {

#ifdef OPEN_MPI
constexpr bool built_with_open_mpi = true;
#else
constexpr bool built_with_open_mpi = false;
#endif
constexpr const char* our_family = built_with_open_mpi ? "Open MPI" : "MPICH";

void refuse_foreign_launcher() {
  const char* launched = std::getenv(built_with_open_mpi ? "PMI_SIZE" : "OMPI_COMM_WORLD_SIZE");
  if (launched == nullptr || std::strtol(launched, nullptr, 10) <= 1) return;
  refuse("the launcher of these ", launched, " processes belongs to another MPI. Use the mpiexec ",
         "of the ", our_family, " that podleap was built with.");
}

}  // namespace

void check_mpi_family(const std::string& version, const std::string& user) {
  // Many MPIs derive from these two under names of their own, so refuse only a certain mismatch.
  if (!version.starts_with(built_with_open_mpi ? "MPICH" : "Open MPI")) return;
  refuse(user, " runs on ", version.substr(0, version.find_first_of(",\n")),
         ", but podleap was built with ", our_family, ". Build both with the same MPI.");
}

void check_running_mpi() {
  std::vector<char> version(1 << 14);  // The longest of any MPI, not just of ours.
  int length = 0, initialized = 0, finalized = 0, size = 0;
  MPI_Get_library_version(version.data(), &length);
  check_mpi_family(version.data(), "this program");

  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  if (initialized == 0 || finalized != 0) {
    refuse("MPI is not running. Call MPI_Init first, or pass MPI_COMM_NULL for a single process.");
  }
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (size == 1) refuse_foreign_launcher();
}

void check_launcher() {
  // The variable that gives MPICH's launcher away is also set by Slurm, which suits Open MPI.
  if (!built_with_open_mpi) refuse_foreign_launcher();
}

}  // namespace podleap
