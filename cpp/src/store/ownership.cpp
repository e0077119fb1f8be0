#include "store/ownership.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <map>
#include <mutex>
#include <utility>

#include "support/failure.hpp"

namespace podleap {

struct Ownership::Lock {
  /// NFS locks only what is open for writing, which a folder cannot be.
  explicit Lock(const std::filesystem::path& path)
      : descriptor(
            ::open(path.c_str(),
                   O_CLOEXEC | (std::filesystem::is_directory(path) ? O_RDONLY : O_WRONLY))) {}
  ~Lock() { ::close(descriptor); }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

  int descriptor;
  std::atomic<int> claims = 0;
};

Ownership::Ownership(const std::filesystem::path& path, std::filesystem::path what)
    : what_(std::move(what)) {
  static std::mutex mutex;
  static std::map<std::pair<dev_t, ino_t>, std::weak_ptr<Lock>> held;
  const std::scoped_lock guard(mutex);
  std::erase_if(held, [](const auto& entry) { return entry.second.expired(); });

  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) refuse("cannot find ", path, ".");
  auto& known = held[{status.st_dev, status.st_ino}];
  lock_ = known.lock();
  if (!lock_) {
    lock_ = std::make_shared<Lock>(path);
    if (::flock(lock_->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
      refuse("another process is writing ", what_, ". Wait until it ends, or choose another path.");
    known = lock_;
  }
  claim_ = ++lock_->claims;
}

void Ownership::check() const {
  if (claim_ != lock_->claims) refuse("a later writer in this program has taken over ", what_, ".");
}

}  // namespace podleap
