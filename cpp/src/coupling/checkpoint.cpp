#include "podleap/checkpoint.hpp"

#include <cmath>

#include "coupling/coupler_state.hpp"
#include "coupling/stored_copy.hpp"
#include "parallel/failure.hpp"
#include "parallel/guest.hpp"
#include "store/manifest.hpp"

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
  const QuietArithmetic quiet;
  const Communicator& ranks = state_map().comm();
  ranks.together([&] {
    if (!std::isfinite(time)) refuse("cannot save a checkpoint at the time ", time, ".");
  });
  HostCopy copy = empty_copy();
  copy.capture();
  FolderWriter folder(path_, ranks, exists_);
  Json manifest{{"kind", "checkpoint"}, {"time", time}};
  manifest["host"] = write_copy(copy, "", folder);
  manifest["coupler"] = coupler == nullptr ? Json() : coupler->self_->save(folder);
  folder.write_file("notes", notes);
  folder.publish(std::move(manifest));
  exists_ = true;
  time_ = time;
  notes_ = notes;
  ranks.broadcast(notes_);
}

double Checkpoint::restore(Coupler* coupler) {
  const QuietArithmetic quiet;
  const Folder folder(path_, state_map().comm());
  double time = 0;
  Json host;
  state_map().comm().together([&] {
    folder.expect_kind("checkpoint");
    time = folder.manifest().at("time");
    host = folder.manifest().at("host");
    if (coupler != nullptr && folder.manifest().at("coupler").is_null()) {
      refuse("checkpoint ", path_, " was saved without a Coupler.");
    }
  });
  HostCopy copy = empty_copy();
  read_copy(copy, "", host, folder);
  if (coupler != nullptr) coupler->self_->restore(folder.manifest().at("coupler"), folder);
  copy.put_back();
  return time;
}

}  // namespace podleap
