#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>

namespace podleap {

/// An allocator that asks for huge pages. The solver has evicted the modes from every cache by the
/// next observation, which with small pages then spends much of its time on address translation.
template <class Value>
struct LargePages {
  using value_type = Value;
  static constexpr std::size_t page = std::size_t{2} << 20;

  static std::align_val_t alignment(std::size_t count) {
    return std::align_val_t{count * sizeof(Value) < page ? 64 : page};
  }

  Value* allocate(std::size_t count) {
    void* memory = ::operator new(count * sizeof(Value), alignment(count));
    if (count * sizeof(Value) >= page) ::madvise(memory, count * sizeof(Value), MADV_HUGEPAGE);
    return static_cast<Value*>(memory);
  }
  void deallocate(Value* values, std::size_t count) { ::operator delete(values, alignment(count)); }
  bool operator==(const LargePages&) const = default;
};

}  // namespace podleap
