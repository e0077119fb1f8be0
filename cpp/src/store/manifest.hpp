#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <nlohmann/json.hpp>
#include <string>

#include "podleap/field.hpp"

namespace podleap {

using Json = nlohmann::json;

inline constexpr int format_version = 1;
inline constexpr const char* manifest_name = "manifest.json";
inline constexpr const char* checksums_name = "checksums.npy";
inline constexpr Index most_manifest_bytes = Index{64} << 20;

/// Parses JSON of a bounded depth. `origin` names it in errors.
Json parse_json(const std::string& content, const std::filesystem::path& origin,
                const std::function<void(const std::string&)>& on_key = {});

/// Adds the format's name and version, and a checksum of the content.
std::string seal_manifest(Json manifest);

/// The reverse. Throws unless this release reads the version and the checksum holds.
Json unseal_manifest(const std::string& content, const std::filesystem::path& origin);

std::string hexadecimal(std::uint64_t checksum);

}  // namespace podleap
