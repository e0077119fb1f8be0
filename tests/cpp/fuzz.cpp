// Feeds bytes to the readers of manifests, arrays and settings, and then uses what they gave.
// `make fuzz` links it with libFuzzer; as a test, it replays the findings in tests/fuzz.
//
// An input's first byte says which file the rest replaces.

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "check.hpp"
#include "store/manifest.hpp"
#include "toy.hpp"

namespace {

namespace fs = std::filesystem;

const std::vector<std::string> manifests{"linear/manifest.json", "network/manifest.json",
                                         "recording/manifest.json", "checkpoint/manifest.json"};
const std::vector<std::string> arrays{"linear/modes.npy",        "linear/checksums.npy",
                                      "linear/library.npy",      "network/parameters.npy",
                                      "recording/snapshots.npy", "recording/checksums.npy",
                                      "checkpoint/bound.npy"};

std::string content_of(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator(file), {}};
}

void put(const fs::path& path, const std::string& content) {
  fs::remove(path);
  std::ofstream(path, std::ios::binary) << content;
}

struct Scratch {
  fs::path path = fs::temp_directory_path() / ("podleap-fuzz-" + std::to_string(getpid()));
  Scratch() { fs::copy(FIXTURES, path, fs::copy_options::recursive); }
  ~Scratch() { fs::remove_all(path); }
};

void run(Coupler& coupler, Toy& toy, double time) {
  for (int sample = 0; sample < 24; ++sample) {
    const double dt = coupler.limit_step(time, coupler.interval());
    toy.step(dt);
    time += dt;
    if (coupler.due(time)) time = coupler.advance(time, time + 30 * coupler.interval()).time;
  }
}

void use(const fs::path& scratch, const std::string& name) {
  Toy toy{.first = 0, .rows = 6};
  if (name == "recording") {
    Recorder recorder(scratch / name, MPI_COMM_NULL, {.interval = 0.5, .resume = true});
    toy.bind(recorder);
    recorder.check();
    return;
  }
  Coupler coupler(scratch / (name == "network" ? name : "linear"), MPI_COMM_NULL);
  toy.bind(coupler);
  double time = 0;
  std::vector<float> steps(24);
  if (name == "settings") {
    coupler.load_settings(scratch / name);
    coupler.set("log", "");  // Or it would write wherever the input says.
  } else if (name == "checkpoint") {
    Checkpoint checkpoint(scratch / name, MPI_COMM_NULL);
    toy.bind(checkpoint);
    for (HostFields* host : std::array<HostFields*, 2>{&checkpoint, &coupler}) {
      host->carry("steps", {steps.data(), {6, 4}}, {.offset = {0, 0}});
    }
    time = checkpoint.restore(&coupler);
  } else if (name == "network") {
    coupler.set("aim", "none");
    coupler.set("leap_snapshots", 4);
  }
  run(coupler, toy, time);
}

/// The error, if any. A manifest gets the right checksum, as an attacker's would.
std::string feed(const std::string& reader, const std::string& input) {
  static const Scratch scratch;
  const auto& files = reader == "manifest" ? manifests
                      : reader == "array"  ? arrays
                                           : std::vector<std::string>{"settings"};
  const fs::path file = files[static_cast<unsigned char>(input[0] - '0') % files.size()];
  std::string content = input.substr(input.empty() ? 0 : 1), error;
  try {
    if (reader == "manifest") content = seal_manifest(parse_json(content, file));
  } catch (const std::exception&) {  // Then the reader gets it as it is.
  }
  put(scratch.path / file, content);
  try {
    use(scratch.path, *file.begin());
  } catch (const std::exception& failure) {
    error = failure.what();
  }
  put(scratch.path / file, content_of(FIXTURES / file));
  return error;
}

}  // namespace

#ifdef PODLEAP_FUZZING

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** argv) {
  const fs::path corpus = (*argv)[1];
  const std::string reader = std::getenv("READER");
  fs::create_directories(corpus);
  for (char choice = '0'; const auto& file : reader == "manifest" ? manifests : arrays) {
    const std::string settings =
        R"({"aim": "none", "seed": 1, "noise": false, "start": 0.5, "threads": 2, "compact_modes": 1, "leap_snapshots": "8", "dns_snapshots": 2.0, "hand_back": "modes", "stops": [3, "9"], "frozen": "", "replay_tolerance": 0.1})";
    put(corpus / std::string{choice},
        choice + (reader == "settings" ? settings : content_of(fs::path(FIXTURES) / file)));
    ++choice;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  feed(std::getenv("READER"), {data, size});
  return 0;
}

#else

int main() {
  for (char choice = '0'; const auto& file : manifests) {
    CHECK(feed("manifest", choice++ + content_of(fs::path(FIXTURES) / file)).empty());
  }
  const auto refused_with = [](const char* cause, const char* place, const Json& value) {
    Json manifest = Json::parse(content_of(fs::path(FIXTURES) / manifests[1]));
    manifest[Json::json_pointer(place)] = value;
    return feed("manifest", '1' + manifest.dump()).find(cause) != std::string::npos;
  };
  CHECK(refused_with("outside itself", "/files/..~1linear~1forecaster.pt", "0"));
  CHECK(refused_with("outside itself", "/arrays/..~1linear~1modes", Json::object()));
  CHECK(refused_with("must be 1 to 16384", "/forecaster/window", 1e9));
  CHECK(refused_with("lacks its weights", "/forecaster/layers/1/outputs", 1e9));
  CHECK(refused_with("for a count", "/arrays/modes/rows", 1e300));
  // A finding is named after its reader. It must be refused, and neither crash nor hang.
  for (const auto& entry : fs::directory_iterator(fs::path(FIXTURES) / "../../fuzz")) {
    const std::string name = entry.path().filename();
    CHECK(!feed(name.substr(0, name.find('-')), content_of(entry)).empty());
  }
  return failures;
}

#endif
