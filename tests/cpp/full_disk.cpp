// A limit on the size of files stands for a full disk. It lets rank 0's part through, so that only
// the last rank fails. Every rank must get the error, and all that was stored before must open.

#include <mpi.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <numeric>
#include <string>
#include <vector>

#include "check.hpp"
#include "store/folder_writer.hpp"
#include "support/json.hpp"
#include "toy.hpp"

namespace {

namespace fs = std::filesystem;

int rank = 0, ranks = 1;

template <class Action>
bool fails_beyond(double bytes, const Action& action) {
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit full{.rlim_cur = static_cast<rlim_t>(bytes), .rlim_max = usual.rlim_max};
  setrlimit(RLIMIT_FSIZE, &full);
  const auto failure = failure_of(action);
  setrlimit(RLIMIT_FSIZE, &usual);
  return failure && failure->find("too large") != std::string::npos;
}

/// The ranks split the first axis, or the second, which scatters them over the file.
void store_fields(const fs::path& folder, Index side, int axis, const fs::path& model) {
  std::vector<Index> extents{side, side}, offset{0, 0};
  extents[axis] /= ranks;
  offset[axis] = rank * extents[axis];
  std::vector<float> values(extents[0] * extents[1]);
  const auto fill = [&](Index time) {
    for (Index n = 0; n < std::ssize(values); ++n)
      values[n] = (n / extents[1] + offset[0]) * side + n % extents[1] + offset[1] + time;
  };
  const double bytes = 4.0 * side * side;

  Recorder recorder(folder / "recording", MPI_COMM_WORLD, {.interval = 1});
  Checkpoint checkpoint(folder / "checkpoint", MPI_COMM_WORLD);
  recorder.bind("q", {values.data(), extents}, {.offset = offset});
  checkpoint.bind("q", {values.data(), extents}, {.offset = offset});
  fill(0);
  recorder.record(0);
  checkpoint.save(0);
  const auto saved = values;
  fill(1);
  CHECK(fails_beyond(1.8 * bytes, [&] { recorder.record(1); }));
  CHECK(fails_beyond(0.8 * bytes, [&] { checkpoint.save(1); }));
  CHECK(Folder(folder / "recording", {}).array("snapshots").rows == 1);
  CHECK(recorder.record(1));
  CHECK(checkpoint.restore() == 0 && values == saved);
  std::vector<float> second(side * side);
  std::iota(second.begin(), second.end(), 1.0F);
  CHECK(Folder(folder / "recording", {}).read<float>("snapshots", 1, 1, {0, side * side}) ==
        second);

  const Communicator comm(MPI_COMM_WORLD);
  comm.on_root([&] { copy_folder(model, folder / "model", false); });
  CHECK(fails_beyond(0.8 * bytes, [&] {
    FolderWriter writer(folder / "model", comm, true);
    const Index count = std::ssize(values);
    writer.append("modes", side * side, 1, {rank * count, count}, values.data());
    writer.publish({{"kind", "model"}});
  }));
  CHECK(Model(folder / "model", MPI_COMM_WORLD).modes() == 6);
}

void write_a_log(const fs::path& log, const fs::path& model) {
  Toy toy{.first = 6 * rank / ranks, .rows = 6 / ranks};
  Coupler coupler(model, MPI_COMM_WORLD);
  toy.bind(coupler);
  coupler.set("log", log.string());
  double time = 0;
  Index events = 1;
  for (const Event* event = &coupler.advance(0); !event->on_probation || event->replay; ++events) {
    toy.step(0.5);
    event = &coupler.advance(time + 0.5);
    time = event->time;
  }
  if (rank == ranks - 1) coupler.reject();
  CHECK(fails_beyond(static_cast<double>(fs::file_size(log) + 50), [&] { coupler.advance(time); }));
  CHECK(coupler.advance(time).kind == EventKind::rollback);
  std::ifstream file(log);
  for (std::string line; std::getline(file, line); --events) CHECK(Json::accept(line));
  CHECK(events == -1);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  std::signal(SIGXFSZ, SIG_IGN);
  int id = getpid();
  MPI_Bcast(&id, 1, MPI_INT, 0, MPI_COMM_WORLD);
  // Older MPI-IO took whatever stood before a colon for a file system's name.
  const fs::path folder = fs::temp_directory_path() / text("podleap: full disk ", id);
  const fs::path model = fs::path(argv[1]) / "linear";
  for (const Index side : {400, 2200}) {  // MPICH's collective buffer holds 16 MB.
    for (const int axis : {0, 1}) store_fields(folder / text(side, '-', axis), side, axis, model);
  }
  write_a_log(folder / "log.jsonl", model);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) fs::remove_all(folder);
  MPI_Finalize();
  return failures;
}
