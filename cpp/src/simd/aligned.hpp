#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>
#include <vector>

namespace podleap {

/// Aligns to cache lines, and asks for huge pages for large arrays. The solver has evicted the
/// modes from every cache by the next observation, which small pages would slow with address
/// translation.
template <class Value>
struct AlignedAllocator {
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
  bool operator==(const AlignedAllocator&) const = default;
};

template <class Value>
using Aligned = std::vector<Value, AlignedAllocator<Value>>;

template <class Values>
void grow(Values& values, std::size_t size) {
  if (values.size() < size) values.resize(size);
}

}  // namespace podleap
