#pragma once

#include <cstdint>
#include <string_view>

// Stored checksums and seeded rollouts depend on these functions. They must never change.

namespace podleap {

/// The SplitMix64 generator's output at position `counter` of the stream that `key` names.
constexpr std::uint64_t hash(std::uint64_t key, std::uint64_t counter) {
  std::uint64_t z = key + (counter + 1) * 0x9E3779B97F4A7C15;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
  return z ^ (z >> 31);
}

constexpr std::uint64_t hash_bytes(std::string_view bytes) {
  std::uint64_t sum = 0, position = 0;
  for (const char byte : bytes) sum += hash(static_cast<unsigned char>(byte), position++);
  return sum;
}

}  // namespace podleap
