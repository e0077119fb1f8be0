#include "store/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "support/failure.hpp"

namespace podleap {

File::File(std::filesystem::path path, Access access)
    : path_(std::move(path)),
      descriptor_(::open(path_.c_str(),
                         O_CLOEXEC | (access == Access::read ? O_RDONLY : O_WRONLY | O_CREAT),
                         0666)) {
  if (descriptor_ < 0) report("open");
}

File::~File() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void File::report(const char* doing) const {
  refuse("cannot ", doing, " ", path_, ": ", std::generic_category().message(errno), ".");
}

Index File::size() const {
  struct stat status{};
  if (::fstat(descriptor_, &status) != 0) report("read");
  return status.st_size;
}

void File::read(Index position, Index bytes, void* out) const {
  for (Index done = 0; done < bytes;) {
    const Index count =
        ::pread(descriptor_, static_cast<char*>(out) + done, bytes - done, position + done);
    if (count == 0) refuse(path_, " is truncated: it ends after ", size(), " bytes.");
    if (count < 0 && errno != EINTR) report("read");
    if (count > 0) done += count;
  }
}

std::string File::read_all(Index most_bytes) const {
  const Index bytes = size();
  if (bytes > most_bytes) refuse(path_, " has ", bytes, " bytes; the limit is ", most_bytes, ".");
  std::string content(bytes, '\0');
  read(0, bytes, content.data());
  return content;
}

void File::write(Index position, Index bytes, const void* data) const {
  for (Index done = 0; done < bytes;) {
    const Index count =
        ::pwrite(descriptor_, static_cast<const char*>(data) + done, bytes - done, position + done);
    if (count < 0 && errno != EINTR) report("write");
    if (count > 0) done += count;
  }
}

void File::write(Index position, std::string_view bytes) const {
  write(position, std::ssize(bytes), bytes.data());
}

void File::truncate(Index bytes) const {
  if (::ftruncate(descriptor_, bytes) != 0) report("write");
}

void File::flush() const {
  if (::fsync(descriptor_) != 0) report("write");
}

void File::close() {
  if (::close(std::exchange(descriptor_, -1)) != 0) report("write");
}

void write_into(const std::filesystem::path& path, Index position, std::string_view bytes) {
  File file(path, File::Access::write);
  file.write(position, bytes);
  file.close();
}

}  // namespace podleap
