#include "store/staging.hpp"

#include <fcntl.h>

#include <cstdio>
#include <random>

#include "store/file.hpp"
#include "store/manifest.hpp"
#include "support/failure.hpp"

namespace podleap {
namespace {

namespace fs = std::filesystem;

fs::path resolved(const fs::path& target) {
  return (fs::weakly_canonical(fs::absolute(target)) / "").parent_path();
}

fs::path sibling(const fs::path& target, const char* role) {
  return text(target.string(), ".podleap-", role, "-", hexadecimal(std::random_device()()));
}

/// Replacing a folder deletes it, so it must hold nothing but what its manifest lists.
void check_replaceable(const fs::path& target) {
  Json manifest = Json::object();
  if (fs::exists(target / manifest_name)) {
    const File file(target / manifest_name, File::Access::read);
    manifest = Json::parse(file.read_all(most_manifest_bytes), nullptr, false);
  }
  if (!manifest.is_object() || manifest["format"] != "podleap") {
    refuse(target,
           " is not a podleap model, recording or checkpoint, so it will not be overwritten.");
  }
  for (const auto& entry : fs::directory_iterator(target)) {
    const fs::path name = entry.path().filename();
    if (name != manifest_name && name != checksums_name &&
        !manifest["files"].contains(name.string()) &&
        !(name.extension() == ".npy" && manifest["arrays"].contains(name.stem().string()))) {
      refuse(target, " also holds ", name, ", which overwriting would delete. Move it first.");
    }
  }
}

}  // namespace

void check_target(const fs::path& target, bool overwrite) {
  if (!fs::exists(target) || (fs::is_directory(target) && fs::is_empty(target))) return;
  if (!overwrite) refuse(target, " already exists. Choose another path, or ask to overwrite it.");
  check_replaceable(target);
}

Staging::Staging(const fs::path& target, bool overwrite)
    : target_(resolved(target)), staged_(sibling(target_, "partial")), overwrite_(overwrite) {
  check_target(target_, overwrite_);
  fs::create_directories(staged_);
  ownership_.emplace(staged_, staged_);
}

Staging::~Staging() {
  std::error_code ignored;
  if (!published_) fs::remove_all(staged_, ignored);
}

void Staging::publish() {
  check_target(target_, overwrite_);
  for (const auto& entry : fs::directory_iterator(staged_)) {
    File(entry.path(), File::Access::read).flush();
  }
  // A recording that is still growing must not be replaced under its writer.
  if (fs::exists(target_ / checksums_name)) Ownership(target_ / checksums_name, target_).check();
  const bool exchanged =
      ::renameat2(AT_FDCWD, staged_.c_str(), AT_FDCWD, target_.c_str(), RENAME_EXCHANGE) == 0;
  // Not every file system can exchange. Then the old folder goes only once the new one stands.
  const fs::path replaced = exchanged ? staged_ : sibling(target_, "replaced");
  if (!exchanged && fs::exists(target_)) fs::rename(target_, replaced);
  if (!exchanged) fs::rename(staged_, target_);
  published_ = true;
  ownership_.reset();
  fs::remove_all(replaced);
}

void recover(const fs::path& path) {
  const fs::path target = resolved(path);
  if (!fs::exists(target.parent_path())) return;
  for (const auto& entry : fs::directory_iterator(target.parent_path())) {
    const std::string name = entry.path().string();
    if (name.starts_with(target.string() + ".podleap-partial-") &&
        !failure_of([&] { Ownership(entry, entry).check(); }))
      fs::remove_all(entry);
    if (name.starts_with(target.string() + ".podleap-replaced-") && !fs::exists(target))
      fs::rename(entry, target);
  }
}

}  // namespace podleap
