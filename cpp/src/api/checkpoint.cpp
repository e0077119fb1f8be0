#include "podleap/checkpoint.hpp"

#include <cmath>

#include "leap/coupler_state.hpp"
#include "leap/stored_copy.hpp"
#include "store/manifest.hpp"
#include "support/failure.hpp"
#include "support/floating_point.hpp"

namespace podleap {

namespace fs = std::filesystem;

Checkpoint::Checkpoint(const fs::path& path, MPI_Comm comm)
    : HostFields(comm), path_(fs::absolute(path)) {
  const Communicator& ranks = state_map().comm();
  ranks.on_root([&] {
    recover(path_);
    exists_ = fs::exists(path_) && !fs::is_empty(path_);
    if (!exists_) return;
    const Folder folder(path_, {});
    folder.expect_kind("checkpoint");
    notes_ = folder.read_file("notes");
    time_ = folder.manifest().at("time");
  });
  exists_ = ranks.any(exists_);
  ranks.broadcast(&time_, sizeof time_);
  ranks.broadcast(notes_);
}

void Checkpoint::save(double time, const Coupler* coupler, const std::string& notes) {
  const FloatingPointGuard quiet;
  const Communicator& ranks = state_map().comm();
  ranks.together([&] {
    if (!std::isfinite(time)) refuse("cannot save a checkpoint at the time ", time, ".");
  });
  HostCopy copy = empty_copy();
  copy.capture();
  FolderWriter folder(path_, ranks, exists_);
  Json manifest{{"kind", "checkpoint"}, {"time", time}};
  manifest["host"] = write_copy(copy, "", folder);
  manifest["coupler"] = coupler == nullptr ? Json() : coupler->internals().save(folder);
  folder.write_file("notes", notes);
  folder.publish(std::move(manifest));
  exists_ = true;
  time_ = time;
  notes_ = notes;
  ranks.broadcast(notes_);
}

double Checkpoint::restore(Coupler* coupler) {
  const FloatingPointGuard quiet;
  const Folder folder(path_, state_map().comm());
  double time = 0;
  Json host;
  state_map().comm().together([&] {
    folder.expect_kind("checkpoint");
    time = folder.manifest().at("time");
    host = folder.manifest().at("host");
  });
  HostCopy copy = empty_copy();
  read_copy(copy, "", host, folder);
  if (coupler != nullptr) coupler->internals().restore(folder);
  copy.put_back();
  return time;
}

}  // namespace podleap
