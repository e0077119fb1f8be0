#include "store/folder_writer.hpp"

#include <utility>

#include "store/checksum.hpp"
#include "store/file.hpp"
#include "store/manifest.hpp"
#include "support/failure.hpp"

namespace podleap {

namespace fs = std::filesystem;

FolderWriter::FolderWriter(const fs::path& path, Communicator comm, bool overwrite)
    : comm_(std::move(comm)) {
  comm_.on_root([&] { staging_ = std::make_unique<Staging>(path, overwrite); });
  find_folder();
}

FolderWriter::FolderWriter(const Folder& folder, Communicator comm, const std::string& name,
                           Index rows)
    : comm_(std::move(comm)), folder_(folder.path()), published_(true) {
  comm_.on_root([&] { ownership_.emplace(folder_ / checksums_name, folder_); });
  const Index first_checksum = folder.manifest().at("arrays").at(name).at("first_checksum");
  arrays_.push_back({.name = name, .npy = folder.array(name), .first_checksum = first_checksum});
  arrays_.back().npy.rows = rows;
  checksum_count_ = first_checksum + rows;
  // Rows that are about to change must stop counting first.
  comm_.on_root([&] { checksum_table(checksum_count_).write_header(); });
}

Npy FolderWriter::checksum_table(Index rows) const {
  return {.path = folder_ / checksums_name,
          .kind = 'u',
          .item_bytes = sizeof(std::uint64_t),
          .rows = rows,
          .columns = 1};
}

void FolderWriter::find_folder() {
  std::string folder = staging_ ? staging_->path().string() : "";
  comm_.broadcast(folder);
  folder_ = folder;
}

template <class Real>
void FolderWriter::append(const std::string& name, Index columns, Index rows, const Slab& slab,
                          const Real* values) {
  if (arrays_.empty() || arrays_.back().name != name) {
    const Npy empty{
        .path = folder_ / (name + ".npy"), .item_bytes = sizeof(Real), .columns = columns};
    comm_.on_root([&] {
      if (fs::exists(empty.path)) refuse("array ", in_quotes(name), " is already complete.");
      empty.write_header();
    });
    arrays_.push_back({.name = name, .npy = empty, .first_checksum = checksum_count_});
  }
  Npy npy = arrays_.back().npy;
  if (npy.columns != columns || npy.item_bytes != sizeof(Real)) {
    refuse("the rows of array ", in_quotes(name), " differ in length or type.");
  }
  npy.path = folder_ / npy.path.filename();
  if (published_) comm_.on_root([&] { ownership_->check(); });
  // Publishing flushes only what rank 0's machine holds.
  npy.write_rows(comm_, npy.rows, rows, slab, values, !published_ && !comm_.is_root());
  auto sums = row_checksums(name, npy.rows, rows, slab, values);
  comm_.sum(sums);
  npy.rows += rows;

  // The last header commits the rows: until then a reader does not count them.
  comm_.on_root([&] {
    const Npy table = checksum_table(checksum_count_ + rows);
    write_into(table.path, table.position(checksum_count_),
               {reinterpret_cast<const char*>(sums.data()), sums.size() * sizeof(sums[0])});
    npy.write_header();
    table.write_header();
  });
  arrays_.back().npy = std::move(npy);
  checksum_count_ += rows;
}

template void FolderWriter::append(const std::string&, Index, Index, const Slab&, const float*);
template void FolderWriter::append(const std::string&, Index, Index, const Slab&, const double*);

void FolderWriter::write_file(const std::string& name, const std::string& content) {
  comm_.on_root([&] { write_into(folder_ / name, 0, content); });
  files_[name] = hexadecimal(hash_bytes(content));
}

void FolderWriter::publish(Json manifest, bool growing) {
  comm_.on_root([&] {
    manifest["files"] = files_;
    manifest["arrays"] = Json::object();
    for (const auto& [name, npy, first_checksum] : arrays_) {
      const bool open_ended = growing && name == arrays_.back().name;
      manifest["arrays"][name] = {{"dtype", text("float", 8 * npy.item_bytes)},
                                  {"rows", open_ended ? Json() : Json(npy.rows)},
                                  {"columns", npy.columns},
                                  {"first_checksum", first_checksum}};
    }
    // Sealed as a reader will parse it: JSON has no NaN, for one.
    const std::string sealed = seal_manifest(Json::parse(manifest.dump()));
    write_into(folder_ / manifest_name, 0, sealed);
    if (growing) ownership_.emplace(folder_ / checksums_name, staging_->target());
    staging_->publish();
  });
  published_ = true;
  find_folder();
}

void copy_folder(const fs::path& from, const fs::path& to, bool overwrite) {
  const auto is_there = [&] {
    return !failure_of([&] {
      const Folder copy(to, {});
      if (copy.manifest() != Folder(from, {}).manifest()) refuse("it is another.");
      copy.verify();
    });
  };
  if (is_there()) return;
  const auto failure = failure_of([&] {
    Staging staging(to, overwrite);
    fs::copy(from, staging.path());
    staging.publish();
  });
  if (failure && !is_there()) refuse(*failure);
}

}  // namespace podleap
