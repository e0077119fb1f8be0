#pragma once

// MPI libraries cannot be mixed, and the usual symptom is a crash or ranks that never meet.

#include <string>

namespace podleap {

/// Throws unless `version`, as MPI_Get_library_version gives it, is of the family that podleap
/// was built with. `user` names who runs on it.
void check_mpi_family(const std::string& version, const std::string& user);

/// Throws if this process runs on another MPI, or was started by the launcher of another.
void check_running_mpi();

/// What can be told before MPI_Init, in which MPICH aborts under Open MPI's launcher.
void check_launcher();

}  // namespace podleap
