#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "podleap/field.hpp"
#include "support/json.hpp"

namespace podleap {

inline constexpr int format_version = 2;
inline constexpr const char* manifest_name = "manifest.json";
inline constexpr const char* checksums_name = "checksums.npy";
inline constexpr Index most_manifest_bytes = Index{64} << 20;

/// Adds the format's name and version, and a checksum of the content.
std::string seal_manifest(Json manifest);

/// The reverse. Throws unless this release reads the version and the checksum holds.
Json unseal_manifest(const std::string& content, const std::filesystem::path& origin);

std::string hexadecimal(std::uint64_t checksum);

}  // namespace podleap
