#pragma once

#include <dlfcn.h>

#include <filesystem>

#include "support/failure.hpp"

namespace podleap {

/// A library beside this one, opened on demand and never closed.
class SharedLibrary {
 public:
  /// Locally, because its symbols might displace the host's. With all of them resolved now, because
  /// one that went missing later would end the process.
  SharedLibrary(const char* file, const char* name, const char* cure) : name_(name), cure_(cure) {
    static const char inside_this_library = 0;
    Dl_info here{};
    dladdr(&inside_this_library, &here);
    const auto path = std::filesystem::path(here.dli_fname).replace_filename(file);
    handle_ = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ == nullptr) fail();
  }

  template <class Function>
  [[nodiscard]] Function find(const char* symbol) const {
    void* address = dlsym(handle_, symbol);
    if (address == nullptr) fail();
    return reinterpret_cast<Function>(address);
  }

 private:
  [[noreturn]] void fail() const { refuse("cannot load ", name_, ": ", dlerror(), ". ", cure_); }

  const char* name_;
  const char* cure_;
  void* handle_;
};

}  // namespace podleap
