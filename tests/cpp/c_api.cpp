// The C interface without MPI_Init: results, and misuse that must not crash.

#include <podleap/podleap.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>
#include <string>
#include <vector>

#include "check.hpp"
#include "mpi/same_mpi.hpp"
#include "support/failure.hpp"

namespace {

bool fails_with(int status, const char* cause) {
  return status == PODLEAP_ERROR &&
         std::string(podleap_last_error()).find(cause) != std::string::npos;
}

}  // namespace

int main(int, char** argv) {
  const std::string path = std::string(argv[1]) + "/linear";
  podleap_handle *model = nullptr, *checkpoint = nullptr;
  CHECK(fails_with(podleap_model_open(&model, path.c_str(), MPI_COMM_WORLD, nullptr),
                   "MPI is not running"));
  CHECK(fails_with(podleap_model_open(&model, nullptr, MPI_COMM_NULL, nullptr), "`path` is NULL"));
  CHECK(fails_with(podleap_model_open(&model, path.c_str(), MPI_COMM_NULL, "fast"),
                   "auto, native or torchscript"));
  CHECK(fails_with(podleap_check(model), "never opened"));
  CHECK(podleap_model_open(&model, path.c_str(), MPI_COMM_NULL, nullptr) == 0);
  CHECK(fails_with(podleap_reject(model), "kind of handle"));

  float state[6][4][5] = {};
  podleap_view views[5];
  for (int f = 0; f < 5; ++f) views[f] = {&state[0][0][f], PODLEAP_FLOAT32, 2, {6, 4}, {20, 5}};
  const podleap_polymer root{"root", 0, 0, 0};
  const podleap_view no_axes{};
  CHECK(fails_with(podleap_bind(model, "u", &no_axes, nullptr), "1 to 3"));
  CHECK(fails_with(podleap_bind_polymer(model, &root, 5, views, nullptr), "3, 4 or 6"));
  CHECK(podleap_bind(model, "u", &views[0], nullptr) == 0 &&
        podleap_bind(model, "v", &views[1], nullptr) == 0);
  CHECK(podleap_bind_polymer(model, &root, 3, &views[2], nullptr) == 0);

  int modes = 0;
  CHECK(podleap_modes(model, &modes) == 0 && modes == 6);
  const std::vector<double> given{0.3, -0.2, 0.1, 0.4, 0, -0.1};
  std::vector<double> found(6);
  CHECK(podleap_reconstruct(model, given.data()) == 0 && podleap_project(model, found.data()) == 0);
  for (int m = 0; m < 6; ++m) CHECK(std::abs(found[m] - given[m]) < 1e-5);
  CHECK(fails_with(podleap_project(model, nullptr), "NULL"));
  CHECK(fails_with(podleap_rollout(model, given.data(), 1, -1, found.data(), nullptr, nullptr),
                   "-1 steps"));

  const auto folder =
      std::filesystem::temp_directory_path() / ("podleap-test-" + std::to_string(getpid()));
  const float before = state[5][3][1];
  double time = 0;
  CHECK(podleap_checkpoint_open(&checkpoint, folder.c_str(), MPI_COMM_NULL) == 0);
  CHECK(podleap_bind(checkpoint, "v", &views[1], nullptr) == 0 &&
        podleap_save(checkpoint, 0.1, nullptr) == 0);
  state[5][3][1] = 99;
  CHECK(podleap_restore(checkpoint, nullptr, &time) == 0 && time == 0.1 &&
        state[5][3][1] == before);
  std::filesystem::remove_all(folder);

  // Only both flags together may resume a recording from its start with another state.
  for (const int flags :
       {int{PODLEAP_REFUSE}, int{PODLEAP_RESUME}, PODLEAP_RESUME | PODLEAP_OVERWRITE}) {
    podleap_handle* recorder = nullptr;
    state[0][0][1] += 1;
    CHECK(podleap_recorder_open(&recorder, folder.c_str(), MPI_COMM_NULL, 1, nullptr,
                                PODLEAP_FLOAT32, flags) == 0);
    CHECK(podleap_bind(recorder, "v", &views[1], nullptr) == 0);
    CHECK(fails_with(podleap_record(recorder, 0, nullptr), "drop all") ==
          (flags == PODLEAP_RESUME));
    podleap_close(recorder);
  }
  std::filesystem::remove_all(folder);

  CHECK(!podleap::failure_of(
      [] { podleap::check_mpi_family("FUJITSU MPI StoredSnapshots 4.0.0", "it"); }));

  podleap_close(checkpoint);
  podleap_close(model);
  podleap_close(nullptr);
  return failures;
}
