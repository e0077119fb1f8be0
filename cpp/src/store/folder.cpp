#include "store/folder.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "store/checksum.hpp"
#include "store/file.hpp"
#include "store/manifest.hpp"
#include "support/failure.hpp"
#include "support/floating_point.hpp"

namespace podleap {
namespace {

namespace fs = std::filesystem;

constexpr Index most_file_bytes = Index{2} << 30;
constexpr Index most_checksums = Index{1} << 27;
constexpr Index checksum_bytes = sizeof(std::uint64_t);

/// A manifest names files inside its folder only.
fs::path member(const fs::path& folder, const std::string& name) {
  if (fs::path(name).filename() != name) refuse(folder, " names a file outside itself: ", name);
  return folder / name;
}

std::string read_manifest(const fs::path& folder) {
  if (!fs::exists(folder)) refuse(folder, " does not exist.");
  if (!fs::is_directory(folder) && folder.extension() == ".pt")
    refuse(folder, " is not a model. `podleap fit --forecaster FILE` makes one of it.");
  if (!fs::exists(folder / manifest_name)) {
    refuse(folder, " is not a podleap model, recording or checkpoint: it has no ", manifest_name,
           ".");
  }
  return File(folder / manifest_name, File::Access::read).read_all(most_manifest_bytes);
}

std::string read_checksums(const fs::path& folder) {
  const Npy table = Npy::open(folder / checksums_name);
  if (table.rows > most_checksums) refuse(folder, " has more than ", most_checksums, " rows.");
  std::string bytes(table.rows * checksum_bytes, '\0');
  File(table.path, File::Access::read).read(Npy::header_bytes, std::ssize(bytes), bytes.data());
  return bytes;
}

/// Calls `action` with a zero of the type that the array is stored in.
template <class Action>
auto with_stored_type(const Npy& npy, const Action& action) {
  return npy.item_bytes == sizeof(float) ? action(0.F) : action(0.0);
}

constexpr Index chunk = Index{1} << 16;

/// Few values are left to few ranks, which spares the file system.
Slab::Run reading_share(Index values, const Communicator& comm) {
  const auto readers = static_cast<int>(std::clamp<Index>(values / chunk, 1, comm.size()));
  return comm.rank() < readers ? Slab::share(values, comm.rank(), readers)
                               : Slab::Run{.first = 0, .count = 0};
}

/// Of a part of a row, in bounded memory.
std::uint64_t checksum_of(const std::string& name, const Npy& npy, const File& file, Index row,
                          Slab::Run columns) {
  return with_stored_type(npy, [&]<class Stored>(Stored) {
    std::vector<Stored> values(std::min(chunk, columns.count));
    std::uint64_t sum = 0;
    for (Index first = columns.first, end = first + columns.count; first < end; first += chunk) {
      const Slab part(first, std::min(chunk, end - first));
      file.read(npy.position(row, first), part.size() * npy.item_bytes, values.data());
      sum += row_checksums(name, row, 1, part, values.data())[0];
    }
    return sum;
  });
}

}  // namespace

Folder::Folder(const fs::path& path, Communicator comm)
    : path_(fs::absolute(path).lexically_normal()), comm_(std::move(comm)) {
  const FloatingPointGuard quiet;  // The manifest's checksum depends on how its numbers round.
  // Only rank 0 counts the rows, so that all agree on a recording that is still growing.
  std::string content;
  comm_.on_root([&] { content = read_manifest(path_); });
  comm_.broadcast(content);
  manifest_ = std::make_shared<const Json>(unseal_manifest(content, path_ / manifest_name));
  comm_.on_root([&] { checksums_ = read_checksums(path_); });
  comm_.broadcast(checksums_);
  // The others go by the manifest, since thousands of ranks that open each file swamp a file
  // system.
  comm_.together([&] {
    const Index checksum_count = std::ssize(checksums_) / checksum_bytes;
    for (const auto& [name, stated] : manifest_->at("arrays").items()) {
      const fs::path file = member(path_, name + ".npy");
      const Index first = stated.at("first_checksum");
      // A row of a growing array exists once its checksum does.
      const Index rows =
          stated.at("rows").is_null() ? checksum_count - first : stated.at("rows").get<Index>();
      const Npy npy{.path = file,
                    .item_bytes = stated.at("dtype") == "float32" ? 4 : 8,
                    .rows = rows,
                    .columns = stated.at("columns")};
      arrays_.emplace(name, Entry{.npy = npy, .first_checksum = first});
    }
    if (comm_.is_root()) check_arrays(checksum_count);
  });
}

void Folder::check_arrays(Index checksum_count) const {
  for (const auto& [name, entry] : arrays_) {
    const Json& stated = manifest_->at("arrays").at(name);
    const Npy npy = Npy::open(entry.npy.path);
    const Index rows = entry.npy.rows;
    if (entry.first_checksum < 0 || rows < 0 || rows > checksum_count - entry.first_checksum) {
      refuse(path_ / checksums_name, " was altered: it lacks the checksums of ", name, ".");
    }
    // A killed writer may leave one more row.
    if (npy.kind != 'f' || stated.at("dtype") != text("float", 8 * npy.item_bytes) ||
        stated.at("columns") != npy.columns || npy.rows < rows ||
        (npy.rows > rows && !stated.at("rows").is_null())) {
      refuse(npy.path, " was altered: it holds ", npy.rows, " x ", npy.columns, " values of ",
             npy.item_bytes, " bytes, but the manifest says ", rows, " x ", stated.at("columns"),
             " of ", stated.at("dtype"), ".");
    }
  }
}

void Folder::keep_open(const std::string& name) {
  if (has(name)) arrays_.at(name).npy.kept = std::make_shared<std::shared_ptr<const File>>();
}

void Folder::expect_kind(const std::string& kind) const {
  const std::string found = manifest_->at("kind");
  if (found == kind) return;
  refuse(path_, " is a ", found, ", not a ", kind, ".",
         kind == "model" ? " `podleap fit` makes a model from a recording." : "");
}

const Npy& Folder::array(const std::string& name) const {
  if (!has(name)) refuse(path_, " has no array ", in_quotes(name), ".");
  return arrays_.at(name).npy;
}

void Folder::expect_shape(const std::string& name, Index rows, Index columns) const {
  const Npy& npy = array(name);
  if (npy.columns != columns || (rows >= 0 && npy.rows != rows)) {
    refuse(npy.path, " holds ", npy.rows, " x ", npy.columns,
           " values, which does not fit the rest of the folder.");
  }
}

std::uint64_t Folder::checksum(const std::string& name, Index row) const {
  std::uint64_t sum = 0;
  std::memcpy(&sum, &checksums_[(arrays_.at(name).first_checksum + row) * checksum_bytes],
              sizeof sum);
  return sum;
}

std::string Folder::fingerprint(const std::string& name) const {
  std::uint64_t sum = 0;
  for (Index row = 0; row < array(name).rows; ++row) sum += checksum(name, row);
  return hexadecimal(sum);
}

void Folder::compare(const std::string& name, Index first_row,
                     const std::vector<std::uint64_t>& found) const {
  for (Index row = first_row; const std::uint64_t sum : found) {
    if (sum != checksum(name, row)) {
      refuse(array(name).path, " was altered: row ", row,
             " does not match its checksum. Restore the folder from a copy.");
    }
    ++row;
  }
}

template <class Real>
std::vector<Real> Folder::read_on(const Communicator& comm, const std::string& name,
                                  Index first_row, Index rows, const Slab& slab) const {
  const Npy& npy = array(name);
  if (first_row < 0 || rows < 0 || first_row + rows > npy.rows)
    refuse(npy.path, " has only ", npy.rows, " rows.");
  return with_stored_type(npy, [&]<class Stored>(Stored) {
    std::vector<Stored> values;
    comm.together([&] { values.resize(rows * slab.size()); });
    npy.read_rows(comm, first_row, rows, slab, values.data());
    auto sums = row_checksums(name, first_row, rows, slab, values.data());
    comm.sum(sums);
    compare(name, first_row, sums);
    if constexpr (std::is_same_v<Stored, Real>) {
      return values;
    } else {
      return std::vector<Real>(values.begin(), values.end());
    }
  });
}

template <class Real>
std::vector<Real> Folder::read(const std::string& name, Index first_row, Index rows,
                               const Slab& slab) const {
  return read_on<Real>(comm_, name, first_row, rows, slab);
}

template <class Real>
std::vector<Real> Folder::read_whole(const std::string& name) const {
  return read_on<Real>({}, name, 0, array(name).rows, Slab(0, array(name).columns));
}

template std::vector<float> Folder::read(const std::string&, Index, Index, const Slab&) const;
template std::vector<double> Folder::read(const std::string&, Index, Index, const Slab&) const;
template std::vector<float> Folder::read_whole(const std::string&) const;
template std::vector<double> Folder::read_whole(const std::string&) const;

std::string Folder::read_file(const std::string& name) const {
  const Json& files = manifest_->at("files");
  if (!files.contains(name)) refuse(path_, " has no ", name, ".");
  std::string content = File(member(path_, name), File::Access::read).read_all(most_file_bytes);
  if (files.at(name) != hexadecimal(hash_bytes(content))) {
    refuse(path_ / name, " was truncated or altered: it does not match its checksum.");
  }
  return content;
}

void Folder::verify_rows(const std::string& name, const std::vector<Index>& rows,
                         const Communicator& comm) const {
  const Npy& npy = array(name);
  const Slab::Run share = reading_share(npy.columns, comm);
  std::vector<std::uint64_t> sums(rows.size());
  comm.together([&] {
    if (share.count == 0 || rows.empty()) return;
    const auto file = npy.reader();
    for (std::size_t n = 0; n < rows.size(); ++n) {
      if (rows[n] < 0 || rows[n] >= npy.rows) refuse(npy.path, " has only ", npy.rows, " rows.");
      sums[n] = checksum_of(name, npy, *file, rows[n], share);
    }
  });
  comm.sum(sums);
  for (std::size_t n = 0; n < rows.size(); ++n) compare(name, rows[n], {sums[n]});
}

void Folder::verify(const Communicator& comm) const {
  // The arrays are laid end to end, smallest first, so that a rank's share meets few files.
  std::multimap<Index, std::string> by_size;
  Index total = 0;
  for (const auto& [name, entry] : arrays_)
    total += by_size.emplace(entry.npy.rows * entry.npy.columns, name)->first;
  const Slab::Run share = reading_share(total, comm);
  for (Index start = 0; const auto& sized : by_size) {
    const Npy& npy = array(sized.second);
    const Index first = std::max<Index>(share.first - start, 0),
                end = std::min(share.first + share.count - start, sized.first);
    std::vector<std::uint64_t> sums(npy.rows);
    comm.together([&] {
      if (first >= end) return;
      const auto file = npy.reader();
      for (Index at = first; at < end;) {
        const Index row = at / npy.columns, count = std::min(end, (row + 1) * npy.columns) - at;
        sums[row] =
            checksum_of(sized.second, npy, *file, row, {.first = at % npy.columns, .count = count});
        at += count;
      }
    });
    comm.sum(sums);
    compare(sized.second, 0, sums);
    start += sized.first;
  }
  comm.on_root([&] {
    for (const auto& file : manifest_->at("files").items()) std::ignore = read_file(file.key());
  });
}

}  // namespace podleap
